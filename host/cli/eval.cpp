#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/eval_boxes.h"
#include "cli/mistakes.h"
#include "cli/page.h"
#include "cli/report.h"
#include "cli/stream.h"

namespace ferry::cli {
namespace {

using tasks::Tally;

void warn_if_suspect(const Tally& all, std::int64_t classes, const Confusion& confusion,
                     std::int64_t offset) {
  const double chance = 1.0 / static_cast<double>(classes);
  const double noise = 3 * std::sqrt(chance * (1 - chance) / static_cast<double>(all.images));
  if (all.share(all.top1) > std::min(chance + noise + 0.01, (1 + chance) / 2)) return;

  std::string advice = "check the preprocessing, and that truth and model number classes alike";
  for (const std::int64_t shift : {-1, 1}) {
    std::int64_t shifted = 0;
    for (const auto& [cell, count] : confusion) {
      if (cell.second - cell.first == shift) shifted += count;
    }
    if (classes > 2 && all.share(shifted) > 0.25 + noise) {
      advice = fmt::format("with --label-offset {} it would be {:.1f}%", offset + shift,
                           100 * all.share(shifted));
    }
  }
  tell(fmt::format("warning: top-1 is {:.1f}%, no better than chance ({:.1f}%)\n{}",
                   100 * all.share(all.top1), 100 * chance, advice));
}

Table class_table(const std::map<std::int64_t, Tally>& by_class, const data::Labels& labels) {
  Table table{{"index", "images", "top1", "top5", "label"}};
  for (const auto& [index, tally] : by_class) {
    table.rows.push_back({index, tally.images, Datum::fraction(tally.share(tally.top1)),
                          Datum::fraction(tally.share(tally.top5)), label_of(labels, index)});
  }
  return table;
}

/// People get a screenful: the classes that do worst.
void keep_worst(std::map<std::int64_t, Tally>& by_class, std::size_t count) {
  std::vector<std::pair<std::int64_t, Tally>> all(by_class.begin(), by_class.end());
  std::ranges::stable_sort(all, {}, [](const auto& entry) {
    return std::pair(entry.second.share(entry.second.top1), -entry.second.images);
  });
  all.resize(count);
  by_class = {all.begin(), all.end()};
}

}  // namespace

Exit eval_command(const Arguments& arguments) {
  const SessionPointer session = open_session(arguments);
  if (session->boxes) return eval_boxes(arguments, session);
  std::vector<data::LabelledImage> images;
  Tally all;
  std::map<std::int64_t, Tally> by_class;
  Confusion confusion;
  WrongPhotos wrong;
  const bool lists_wrong = arguments.format == Format::json || !arguments.report.empty();
  std::size_t done = 0;
  const auto count = [&](const Item& item, const ClassifierStream::Outcome& outcome) {
    const std::int64_t truth = images[done].label;
    if (const auto* top = std::get_if<Predictions>(&outcome)) {
      all.add(*top, truth);
      by_class[truth].add(*top, truth);
      const Prediction& answer = top->front();
      ++confusion[{truth, answer.index}];
      if (lists_wrong && answer.index != truth) {
        wrong.add(item.path, answer.score,
                  {{"truth", truth},
                   {"truth_label", label_of(session->labels, truth)},
                   {"answer", answer.index},
                   {"answer_label", label_of(session->labels, answer.index)},
                   {"score", answer.score}});
      }
    } else {
      tell_failure(item.path, std::get<Error>(outcome));
    }
    show_progress("evaluating", ++done, images.size());
  };
  ClassifierStream stream(session, classify_with(arguments, session, 5), count);

  const std::int64_t classes = session->scores.value().classes;
  images = read_truth(arguments, arguments.paths.front(), classes, session->labels);
  for (const data::LabelledImage& image : images) stream.push({image.path});
  stream.drain();
  write_trace(arguments, *session);
  if (all.images == 0) fail(ErrorCode::invalid_data, "no image could be classified");

  const std::int64_t failed = std::ssize(images) - all.images;
  const Report report{
      {{"images", all.images},
       {"top1", all.share(all.top1)},
       {"top5", all.share(all.top5)},
       {"failed", failed},
       {"device", session->device},
       {"wrong", wrong.json()}},
      "classes",
      class_table(by_class, session->labels),
      fmt::format("{} on {}: top-1 {:.2f}%, top-5 {:.2f}%{}\n", counted(all.images, "image"),
                  session->device, 100 * all.share(all.top1), 100 * all.share(all.top5),
                  failed > 0 ? fmt::format("; {} more failed", failed) : "")};
  Report shown = report;
  if (arguments.format == Format::text && by_class.size() > kScreenful) {
    shown.summary.insert(0, worst_classes_note(by_class.size()));
    keep_worst(by_class, kScreenful);
    shown.table = class_table(by_class, session->labels);
  }
  shown.print(arguments.format);
  warn_if_suspect(all, classes, confusion, arguments.label_offset);
  if (!arguments.report.empty()) {
    write_page(arguments, report,
               {{"confusion", confusion_json(confusion, session->labels)},
                {"thumbnails", wrong.thumbnails()}});
  }
  return failed > 0 ? Exit::failed : Exit::done;
}

}  // namespace ferry::cli
