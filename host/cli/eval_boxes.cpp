#include "cli/eval_boxes.h"

#include <algorithm>

#include "base/fail.h"
#include "cli/console.h"
#include "cli/mistakes.h"
#include "cli/page.h"
#include "cli/report.h"
#include "cli/stream.h"
#include "tasks/average_precision.h"

namespace ferry::cli {
namespace {

using ClassPrecisions = std::vector<std::pair<std::int64_t, tasks::AveragePrecision>>;

/// The model's labels, and where it has none, the truth's.
struct BoxLabels {
  const data::Labels& model;
  const data::AnnotatedImages& truth;

  Datum operator()(std::int64_t index) const {
    const auto in_truth = truth.names.find(index);
    if (index < std::ssize(model.names)) return model.names[index];
    return in_truth != truth.names.end() ? in_truth->second : Datum();
  }
};

Table precision_table(const ClassPrecisions& classes, const BoxLabels& label) {
  Table table{{"index", "boxes", "ap", "ap50", "label"}};
  for (const auto& [index, one] : classes) {
    table.rows.push_back(
        {index, one.boxes, Datum::fraction(one.overall), Datum::fraction(one.at_50), label(index)});
  }
  return table;
}

/// People get a screenful: the classes that do worst.
Report worst_of(Report report, ClassPrecisions classes, const BoxLabels& label) {
  report.summary.insert(0, worst_classes_note(classes.size()));
  std::ranges::stable_sort(classes, {}, [](const auto& row) { return row.second.overall; });
  classes.resize(kScreenful);
  report.table = precision_table(classes, label);
  return report;
}

Fields mistake_fields(const Detections& found, const tasks::BoxMistakes& mistakes,
                      const BoxLabels& label) {
  Table missed{{"index", "label", "box"}};
  for (const data::Annotation& it : mistakes.missed) {
    missed.rows.push_back(
        {it.label, label(it.label), Datum::list({it.x, it.y, it.x + it.width, it.y + it.height})});
  }
  Table extra{{"index", "label", "score", "box"}};
  for (const Detection& it : mistakes.extra) {
    extra.rows.push_back({it.index, label(it.index), it.score, Datum::list_of(it.box)});
  }
  return {{"width", found.width},
          {"height", found.height},
          {"missed", missed.json()},
          {"extra", extra.json()}};
}

/// The mean's, and then each class's.
Datum curves_json(const tasks::AveragePrecision& mean, const ClassPrecisions& classes) {
  std::vector<Datum> curves = {Datum::list_of(mean.curve_at_50)};
  for (const auto& [index, one] : classes) curves.push_back(Datum::list_of(one.curve_at_50));
  return Datum::list(curves);
}

}  // namespace

data::AnnotatedImages read_box_truth(const Arguments& arguments,
                                     const std::filesystem::path& folder,
                                     const tasks::BoxDecoder& decoder, const data::Labels& labels) {
  if (decoder.classes() == 0) {
    fail(ErrorCode::invalid_argument, "{}: does not say what classes it has\ngive --labels",
         arguments.model);
  }
  const BoxHead& head = decoder.head();
  data::Numbering numbering{decoder.classes(), labels, arguments.label_offset, arguments.ignore};
  numbering.background = head.family == Head::boxes ? head.table.first_class : 0;
  data::AnnotatedImages truth = data::read_annotations(folder, arguments.truth, numbering);
  for (const std::string& note : truth.notes) tell(note);
  return truth;
}

DetectOptions options_for_scoring(DetectOptions given, const BoxHead& head) {
  // A model that brings its own suppression keeps it, and so do faces, which seldom overlap.
  const bool has_own = head.family == Head::boxes || head.iou <= 0.3F || head.iou >= 1;
  given.threshold = given.threshold.value_or(0.001F);
  given.iou = given.iou.value_or(has_own ? head.iou : 0.6F);
  return given;
}

Exit eval_boxes(const Arguments& arguments, const SessionPointer& session) {
  const Detector detector =
      with_context(arguments.model, [&] { return Detector(api::model_of(session)); });
  const tasks::BoxDecoder& decoder = session->boxes.value();
  const DetectOptions options = options_for_scoring(arguments.detect, decoder.head());
  const data::AnnotatedImages truth =
      read_box_truth(arguments, arguments.paths.front(), decoder, session->labels);

  const BoxLabels label{session->labels, truth};
  // Mistakes are among the boxes that `detect` would print, and not the faint ones.
  const float threshold = decoder.select(arguments.detect).threshold;
  tasks::BoxTally tally;
  WrongPhotos wrong;
  std::size_t done = 0;
  const auto count = [&](const Item& item, Detections found) {
    const auto boxes = truth.images[done].boxes_within(found.width, found.height);
    tally.add(found.objects, boxes);
    std::erase_if(found.objects, [&](const Detection& it) { return it.score <= threshold; });
    const tasks::BoxMistakes mistakes = tasks::BoxTally::mistakes(found.objects, boxes);
    if (mistakes.size() == 0) return;
    wrong.add(item.path, static_cast<double>(mistakes.size()),
              mistake_fields(found, mistakes, label));
  };
  Stream<Detections> stream(
      session, [&](std::span<const Image> images) { return detector.submit(images, options); },
      [&](const Item& item, const auto& outcome) {
        if (const auto* found = std::get_if<Detections>(&outcome)) {
          count(item, *found);
        } else {
          tell_failure(item.path, std::get<Error>(outcome));
        }
        show_progress("evaluating", ++done, truth.images.size());
      });
  for (const data::AnnotatedImage& image : truth.images) stream.push({image.path});
  stream.drain();
  write_trace(arguments, *session);
  const tasks::AveragePrecision mean = tally.mean();
  if (mean.boxes == 0) fail(ErrorCode::invalid_data, "no image with a box in it could be read");

  const std::int64_t failed = std::ssize(truth.images) - tally.images();
  const auto by_class = tally.by_class();
  const ClassPrecisions classes(by_class.begin(), by_class.end());
  const Report report{
      {{"images", tally.images()},
       {"map", mean.overall},
       {"map50", mean.at_50},
       {"map75", mean.at_75},
       {"boxes", mean.boxes},
       {"failed", failed},
       {"device", session->device},
       {"wrong", wrong.json()}},
      "classes",
      precision_table(classes, label),
      fmt::format("{} on {}: mAP {:.2f}%, and {:.2f}% at IoU 0.5{}\n",
                  counted(tally.images(), "image"), session->device, 100 * mean.overall,
                  100 * mean.at_50, failed > 0 ? fmt::format("; {} more failed", failed) : "")};
  const bool is_long = arguments.format == Format::text && classes.size() > kScreenful;
  (is_long ? worst_of(report, classes, label) : report).print(arguments.format);
  if (mean.at_50 < 0.03) {
    tell(
        "warning: the model finds almost none of the boxes\ncheck --head and the preprocessing, "
        "and that truth and model number classes alike");
  }
  if (!arguments.report.empty()) {
    write_page(arguments, report,
               {{"curves", curves_json(mean, classes)},
                {"threshold", threshold},
                {"thumbnails", wrong.thumbnails()}});
  }
  return failed > 0 ? Exit::failed : Exit::done;
}

}  // namespace ferry::cli
