#include "api/pictures.h"
#include "base/fail.h"
#include "cli/commands.h"
#include "cli/rows.h"
#include "data/npy.h"
#include "ferry/embedder.h"

namespace ferry::cli {

Exit embed_command(const Arguments& arguments) {
  Arguments to_embed = arguments;
  to_embed.options = api::to_embed(arguments.options);
  const SessionPointer session = open_session(to_embed);
  const Embedder embedder =
      with_context(arguments.model, [&] { return Embedder(api::model_of(session)); });

  data::NpyWriter file(arguments.output);
  const std::int64_t features = element_count(session->outputs.front().shape);
  return write_rows<Embedding>(
      arguments, session, arguments.paths,
      [&](std::span<const Image> images) { return embedder.submit(images); },
      [&](const Embedding& row) { file.append(row); },
      [&](std::int64_t rows) {
        file.commit({rows, features});
      });
}

}  // namespace ferry::cli
