#include "load/samples.h"

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <random>

#include "base/fail.h"
#include "base/file.h"
#include "base/input_file.h"
#include "data/npy.h"
#include "data/walk.h"
#include "execute/picture_input.h"
#include "graph/batch.h"

namespace ferry::load {
namespace {

namespace fs = std::filesystem;

using Indexes = std::vector<std::size_t>;

/// The samples of one input.
struct Column {
  std::size_t count = 0;
  std::vector<fs::path> images;
  std::function<std::vector<float>(std::size_t)> read;
  std::optional<image::Preprocessor> preprocessor;  // A copy of the one that reads the images.
};

Column open_column(const Network& network, ValueId input, const fs::path& path) {
  const Value& value = network.graph.values[input];
  const auto elements = static_cast<std::size_t>(element_count(value.shape));
  if (is_array(path)) {
    const auto file = std::make_shared<const data::NpyFile>(path);
    const std::size_t count =
        with_context(path.string(), [&] { return count_samples(value, file->shape()); });
    const auto read = [file, elements](std::size_t index) {
      return file->read(static_cast<std::int64_t>(index * elements),
                        static_cast<std::int64_t>(elements));
    };
    for (std::size_t index = 0; index < count; ++index) {
      const std::vector<float> sample = read(index);
      with_context(fmt::format("{}: sample {}", path.string(), index),
                   [&] { count_samples(value, value.shape, sample); });
    }
    return {count, {}, read};
  }
  const std::vector<fs::path> images = data::list_images(path);
  const execute::PictureInput picture(network.graph, input, network.preprocessing);
  return {images.size(), images,
          [images, picture, elements](std::size_t index) {
            std::vector<std::uint8_t> pixels;
            std::vector<float> values(elements);
            picture.prepare(images[index], pixels, values);
            return values;
          },
          picture.preprocessor()};
}

/// Unlike std::shuffle, the same with every standard library.
template <class T>
void shuffle(std::vector<T>& items, std::mt19937_64& random) {
  for (std::size_t left = items.size(); left > 1; --left) {
    std::swap(items[left - 1], items[random() % left]);
  }
}

/// All of the indexes, in an order whose every beginning is spread evenly over the folders.
Indexes spread_over_folders(const Column& column, std::mt19937_64& random) {
  Indexes order(column.count);
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, random);
  if (column.images.empty()) return order;

  std::map<fs::path, std::size_t> taken;
  Indexes turn(column.count);
  for (const std::size_t index : order) turn[index] = taken[column.images[index].parent_path()]++;
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return turn[index]; });
  return order;
}

quantize::Samples samples_at(const std::shared_ptr<const std::vector<Column>>& columns,
                             Indexes indexes) {
  const std::size_t count = indexes.size();
  return {count, [columns, indexes = std::move(indexes)](std::size_t index) {
            std::vector<std::vector<float>> sample;
            for (const Column& column : *columns) sample.push_back(column.read(indexes[index]));
            return sample;
          }};
}

/// For each sample, why it cannot be read, or nothing.
std::vector<std::optional<Error>> try_reading(const quantize::Samples& samples, ThreadPool& pool) {
  std::vector<std::optional<Error>> errors(samples.count);
  pool.for_each(std::ssize(errors), [&](std::int64_t index) {
    try {
      samples.read(index);
    } catch (const Error& error) {
      errors[index] = error;
    }
  });
  return errors;
}

}  // namespace

bool is_array(const fs::path& path) {
  if (path.extension() == ".npy") return true;
  // A pipe cannot be looked into or read twice, so it goes to read_npy(), which refuses it.
  std::error_code missing;
  if (!fs::is_regular_file(path, missing)) return fs::is_fifo(path, missing);
  return file_starts_with(path, "\x93NUMPY");
}

SampleSet draw_samples(const Network& network, const SampleFiles& files,
                       std::optional<std::size_t> holdout, ThreadPool& pool,
                       const std::function<void(std::string_view)>& note) {
  const auto columns = std::make_shared<std::vector<Column>>();
  for (std::size_t i = 0; i < files.size(); ++i) {
    columns->push_back(open_column(network, network.graph.inputs.at(i), files[i]));
    if (columns->back().count != columns->front().count) {
      fail(ErrorCode::invalid_argument, "{} has {} samples, but {} has {}", files[0].string(),
           columns->front().count, files[i].string(), columns->back().count);
    }
  }

  std::mt19937_64 random(1);  // The draw must repeat.
  Indexes drawn = spread_over_folders(columns->front(), random);
  drawn.resize(std::min(drawn.size(), kMostSamples + holdout.value_or(kMostSamples)));

  const auto errors = try_reading(samples_at(columns, drawn), pool);
  Indexes usable;
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    if (!errors[i]) usable.push_back(drawn[i]);
  }
  if (usable.empty() && !errors.empty()) {
    const Error& first = errors[0].value();
    throw Error(first.code(), first.what());
  }
  for (const auto& error : errors) {
    if (error) note(fmt::format("left out of calibration: {}", error->what()));
  }

  for (const Column& column : *columns) {
    const auto depth_note = column.preprocessor ? column.preprocessor->depth_note() : std::nullopt;
    if (!depth_note) continue;
    note(*depth_note);
    break;
  }

  const std::size_t spare = usable.size() - std::min(usable.size(), kMostSamples);
  const std::size_t held = holdout.value_or(std::max(usable.size() / 5, spare));
  if (held >= usable.size()) {
    fail(ErrorCode::invalid_argument, "{}: of its {} samples, {} are held out and none is left",
         files[0].string(), usable.size(), held);
  }
  shuffle(usable, random);
  const auto border = usable.begin() + static_cast<std::ptrdiff_t>(held);
  std::sort(border, usable.end());

  SampleSet set{samples_at(columns, {border, usable.end()}),
                samples_at(columns, {usable.begin(), border})};
  for (std::size_t i = 0; i < held && !columns->front().images.empty(); ++i) {
    set.held_out_images.push_back(columns->front().images[usable[i]]);
  }
  return set;
}

std::string fingerprint(const SampleFiles& files) {
  std::string text;
  for (const fs::path& root : files) {
    for (const fs::path& file : is_array(root) ? SampleFiles{root} : data::list_images(root)) {
      std::error_code unreadable;  // draw_samples() says so.
      text +=
          fmt::format("{} {} {}\n", fs::absolute(file).string(), fs::file_size(file, unreadable),
                      fs::last_write_time(file, unreadable).time_since_epoch().count());
    }
  }
  return text;
}

}  // namespace ferry::load
