// npy IN OUT                    copies an array, as float32
// labels FILE CLASSES           prints the names
// truth FOLDER FILE CLASSES     prints each image and its class

#include "support/probe.h"

#include <fmt/core.h>

#include "data/npy.h"
#include "data/truth.h"

namespace ferry::data {
namespace {

void probe(const std::vector<std::string>& arguments) {
  if (arguments.at(0) == "npy") {
    const NpyArray array = read_npy(arguments[1]);
    write_npy(arguments[2], array.shape, array.values.span());
  } else if (arguments[0] == "labels") {
    const Labels labels = read_labels(arguments[1], std::stoi(arguments[2]));
    for (const std::string& name : labels.names) fmt::print("{}\n", name);
  } else {
    const auto truth = read_truth_file(arguments[1], arguments[2], {std::stoi(arguments[3])});
    for (const auto& image : truth.images) fmt::print("{} {}\n", image.path.string(), image.label);
  }
}

}  // namespace
}  // namespace ferry::data

int main(int argc, char** argv) { return ferry::test::run_probe(argc, argv, ferry::data::probe); }
