#include "store/description.h"

#include <limits>
#include <utility>

#include "base/integers.h"
#include "base/overloaded.h"
#include "ferry_model.pb.h"
#include "store/parameters.h"

namespace ferry::stored {
namespace {

class Writer {
 public:
  Description write(const Network& network) && {
    NetworkRecord record;
    const Graph& graph = network.graph;
    for (const Value& value : graph.values) write(value, *record.add_values());
    for (const Node& node : graph.nodes) write(node, *record.add_nodes());
    record.mutable_inputs()->Add(graph.inputs.begin(), graph.inputs.end());
    record.mutable_outputs()->Add(graph.outputs.begin(), graph.outputs.end());
    if (network.preprocessing)
      write_fields(*network.preprocessing, *record.mutable_preprocessing());
    for (const std::string& label : network.labels) record.add_labels(label);
    return {record.SerializeAsString(), std::move(blobs_)};
  }

 private:
  template <class T>
  void write(const SharedArray<T>& array, Blob& blob) {
    if (array.empty()) return;
    blobs_.emplace_back(reinterpret_cast<const std::uint8_t*>(array.data()),
                        array.size() * sizeof(T));
    blob.set_offset(end_);
    blob.set_size(blobs_.back().size());
    end_ += round_up(blob.size(), kBlobAlignment);
  }

  void write(const Value& value, ValueRecord& record) {
    record.set_name(value.name);
    record.mutable_shape()->Add(value.shape.begin(), value.shape.end());
    if (!value.constant.empty()) write(value.constant, *record.mutable_constant());
    if (!value.encoding) return;
    EncodingRecord& encoding = *record.mutable_encoding();
    encoding.set_bits(value.encoding->bits);
    encoding.set_zero_point(value.encoding->zero_point);
    encoding.mutable_scales()->Add(value.encoding->scales.begin(), value.encoding->scales.end());
  }

  void write(const Node& node, NodeRecord& record) {
    record.set_name(node.name);
    record.set_op(node.op.index());
    record.mutable_inputs()->Add(node.inputs.begin(), node.inputs.end());
    record.set_output(node.output);
    record.set_on_device(node.placement == Placement::device);
    std::visit([&](const auto& op) { write_fields(op, *record.mutable_parameters()); }, node.op);
  }

  template <class T>
  void write_fields(T whole, Fields& record) {
    const Overloaded put{
        [&](std::floating_point auto real) { record.add_reals(real); },
        [&]<class Element>(const SharedArray<Element>& array) {
          write(array, *record.add_arrays());
        },
        [&](const std::vector<std::int64_t>& list) {
          record.add_integers(std::ssize(list));
          record.mutable_integers()->Add(list.begin(), list.end());
        },
        [&](auto number) { record.add_integers(static_cast<std::int64_t>(number)); }};
    for_each_field(whole, put);
  }

  std::vector<std::span<const std::uint8_t>> blobs_;
  std::uint64_t end_ = 0;
};

template <class T>
SharedArray<T> read_array(const Blob& blob, const SharedBytes& blobs) {
  if (blob.offset() > blobs.size() || blob.size() > blobs.size() - blob.offset() ||
      blob.offset() % kBlobAlignment != 0 || blob.size() % sizeof(T) != 0) {
    fail(ErrorCode::invalid_data, "an array of {} bytes at {} is out of place", blob.size(),
         blob.offset());
  }
  if (blob.size() == 0) return {};
  const auto* start = reinterpret_cast<const T*>(blobs.data() + blob.offset());
  return {blobs.owner(), {start, blob.size() / sizeof(T)}};
}

/// Fills one field after another from a record's three lists.
class FieldReader {
 public:
  template <class T>
  static void read(const Fields& record, const SharedBytes& blobs, T& whole) {
    FieldReader reader(record, blobs);
    for_each_field(whole, reader);
    if (reader.integers_ != record.integers_size() || reader.reals_ != record.reals_size() ||
        reader.arrays_ != record.arrays_size()) {
      fail(ErrorCode::invalid_data, "has too many parameters");
    }
  }

  template <class T>
  void operator()(T& field) {
    if constexpr (std::is_floating_point_v<T>) {
      field = static_cast<T>(next(record_.reals(), reals_));
    } else if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      field = static_cast<T>(integer(0, static_cast<std::int64_t>(last(T{}))));
    } else {
      field = static_cast<T>(integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    }
  }

  template <class T>
  void operator()(SharedArray<T>& array) {
    array = read_array<T>(next(record_.arrays(), arrays_), blobs_);
  }

  void operator()(std::vector<std::int64_t>& list) {
    list.resize(integer(0, record_.integers_size()));
    for (std::int64_t& element : list) (*this)(element);
  }

 private:
  FieldReader(const Fields& record, const SharedBytes& blobs) : record_(record), blobs_(blobs) {}

  template <class List>
  static const typename List::value_type& next(const List& list, int& taken) {
    if (taken == list.size()) fail(ErrorCode::invalid_data, "has too few parameters");
    return list[taken++];
  }

  std::int64_t integer(std::int64_t least, std::int64_t most) {
    const std::int64_t value = next(record_.integers(), integers_);
    if (value < least || value > most) {
      fail(ErrorCode::invalid_data, "the parameter {} is not from {} to {}", value, least, most);
    }
    return value;
  }

  const Fields& record_;
  const SharedBytes& blobs_;
  int integers_ = 0;
  int reals_ = 0;
  int arrays_ = 0;
};

template <std::size_t... Index>
Operator operator_numbered(std::size_t number, std::index_sequence<Index...> /*all*/) {
  if (number >= sizeof...(Index)) {
    fail(ErrorCode::unsupported, "operator {} is not in this release of Ferry", number);
  }
  Operator op;
  ((number == Index ? void(op.emplace<Index>()) : void()), ...);
  return op;
}

Value read(const ValueRecord& record, const SharedBytes& blobs) {
  Value value{record.name(),
              {record.shape().begin(), record.shape().end()},
              read_array<float>(record.constant(), blobs)};
  if (record.has_encoding()) {
    const EncodingRecord& encoding = record.encoding();
    value.encoding = {encoding.bits(),
                      encoding.zero_point(),
                      {encoding.scales().begin(), encoding.scales().end()}};
  }
  return value;
}

Node read(const NodeRecord& record, const SharedBytes& blobs) {
  Node node{
      record.name(),
      operator_numbered(record.op(), std::make_index_sequence<std::variant_size_v<Operator>>()),
      {record.inputs().begin(), record.inputs().end()},
      record.output(),
      record.on_device() ? Placement::device : Placement::host};
  std::visit([&](auto& op) { FieldReader::read(record.parameters(), blobs, op); }, node.op);
  return node;
}

}  // namespace

Description describe(const Network& network) { return Writer().write(network); }

Network restore(std::span<const std::uint8_t> description, const SharedBytes& blobs) {
  NetworkRecord record;
  if (!record.ParseFromArray(description.data(), static_cast<int>(description.size()))) {
    fail(ErrorCode::invalid_data, "its description cannot be parsed");
  }
  Network network;
  Graph& graph = network.graph;
  for (const ValueRecord& value : record.values()) graph.values.push_back(read(value, blobs));
  for (const NodeRecord& node : record.nodes()) {
    with_context(fmt::format("layer \"{}\"", node.name()),
                 [&] { graph.nodes.push_back(read(node, blobs)); });
  }
  graph.inputs.assign(record.inputs().begin(), record.inputs().end());
  graph.outputs.assign(record.outputs().begin(), record.outputs().end());
  if (record.has_preprocessing()) {
    with_context("preprocessing", [&] {
      FieldReader::read(record.preprocessing(), blobs, network.preprocessing.emplace());
    });
  }
  network.labels.assign(record.labels().begin(), record.labels().end());
  return network;
}

}  // namespace ferry::stored
