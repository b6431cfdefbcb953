#include "cli/targets.h"

#include <algorithm>
#include <set>
#include <vector>

#include "base/fail.h"
#include "base/file.h"
#include "cli/commands.h"
#include "image/decode.h"
#include "load/samples.h"
#include "store/model_file.h"
#include "video/source.h"

namespace ferry::cli {
namespace {

namespace fs = std::filesystem;

bool is_the_model(const fs::path& file, const Arguments& arguments) {
  const bool recompiles = file == arguments.output && arguments.command == compile_command &&
                          store::is_model_file(file);
  std::error_code missing;
  return fs::equivalent(file, arguments.options.weights, missing) ||
         (fs::equivalent(file, arguments.model, missing) && !recompiles);
}

/// As in `embed -o *.jpg`, where the option's own file was forgotten.
bool is_picture_or_video(const fs::path& file) {
  if (store::is_model_file(file) || load::is_array(file)) return false;  // Whatever its name.
  return image::looks_like_image(file) || video::source_named(file);
}

void check_replaceable(const fs::path& file, const Arguments& arguments, bool by_mask) {
  if (is_the_model(file, arguments)) {
    fail(ErrorCode::invalid_argument, "{}: this is the model itself\nwrite to another file",
         file.string());
  }
  if (!by_mask && is_picture_or_video(file)) {
    fail(ErrorCode::invalid_argument, "{}: is a picture or a video\nwrite to another file",
         file.string());
  }
}

}  // namespace

bool is_mask(const fs::path& file) { return extension_of(file) == ".png"; }

void check_targets(const Arguments& arguments, std::span<const fs::path> tensors) {
  std::vector<fs::path> targets = {arguments.output, arguments.save_calibration, arguments.report,
                                   arguments.trace};
  targets.insert(targets.end(), tensors.begin(), tensors.end());
  std::set<fs::path> places;
  for (const fs::path& target : targets) {
    std::error_code missing;
    // A pipe or a device loses nothing, and a trial would end the pipe for its reader.
    if (target.empty() || fs::is_other(target, missing)) continue;
    const bool by_mask = is_mask(target) && std::ranges::count(tensors, target) != 0;
    if (fs::is_regular_file(target, missing)) check_replaceable(target, arguments, by_mask);
    const AtomicFile trial(target);
    if (!places.insert(fs::weakly_canonical(fs::absolute(target))).second) {
      fail(ErrorCode::invalid_argument, "{}: is named twice\ngive each output a file of its own",
           target.string());
    }
  }
}

}  // namespace ferry::cli
