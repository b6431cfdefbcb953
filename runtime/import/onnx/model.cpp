#include "import/onnx/model.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>

#include "base/file.h"
#include "base/input_file.h"
#include "base/integers.h"

namespace ferry::import::onnx {
namespace fs = std::filesystem;
namespace pb = ::onnx;
namespace {

bool is_standard(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

bool lies_in(const fs::path& file, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

std::uint64_t parse_count(const pb::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorCode::invalid_data, "its external data has the {} \"{}\"", entry.key(), text);
  }
  return count;
}

/// The typed fields hold narrow elements in wider numbers.
template <class List>
SharedBytes pack(const List& numbers, std::size_t element_bytes) {
  std::vector<std::uint8_t> bytes(numbers.size() * element_bytes);
  for (int i = 0; i < numbers.size(); ++i) {
    std::memcpy(&bytes[i * element_bytes], &numbers[i], element_bytes);
  }
  return bytes;
}

/// Each byte holds two 4-bit integers, the first in its low half.
SharedBytes unpack_halves(const SharedBytes& packed, std::uint64_t count, bool is_signed) {
  if (packed.size() != divide_up(count, 2)) {
    fail(ErrorCode::invalid_data, "has {} bytes for {} 4-bit integers", packed.size(), count);
  }
  std::vector<std::uint8_t> bytes(count);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const int half = packed[i / 2] >> (i % 2 * 4) & 15;
    bytes[i] = static_cast<std::uint8_t>(is_signed && half > 7 ? half - 16 : half);
  }
  return bytes;
}

/// Moves what it can out of the messages, so that each tensor's memory is held once.
class Reader {
 public:
  Reader(fs::path path, Reserve reserve) : path_(std::move(path)), reserve_(std::move(reserve)) {}

  Body read(pb::GraphProto& graph) {
    Body body;
    for (pb::TensorProto& tensor : *graph.mutable_initializer()) {
      with_context(fmt::format("tensor \"{}\"", tensor.name()),
                   [&] { body.initializers.emplace(tensor.name(), read(tensor)); });
    }
    for (const pb::SparseTensorProto& tensor : graph.sparse_initializer()) {
      body.initializers.emplace(tensor.values().name(), Unreadable{"a sparse tensor"});
    }
    if (static_cast<std::size_t>(graph.node_size()) > kMaxNodes) {
      fail(ErrorCode::limit_exceeded, "has {} nodes, but the limit is {}", graph.node_size(),
           kMaxNodes);
    }
    for (pb::NodeProto& node : *graph.mutable_node()) body.operations.push_back(read(node));
    for (const pb::ValueInfoProto& output : graph.output()) body.outputs.push_back(output.name());
    return body;
  }

  [[nodiscard]] std::vector<fs::path> external_files() const {
    std::vector<fs::path> files;
    files.reserve(external_.size());
    for (const auto& [file, bytes] : external_) files.push_back(file);
    return files;
  }

 private:
  Operation read(pb::NodeProto& node) {
    Operation operation{
        node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name(),
        is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type(),
        {node.input().begin(), node.input().end()},
        {node.output().begin(), node.output().end()}};
    with_context(fmt::format("node \"{}\"", operation.name), [&] {
      for (pb::AttributeProto& attribute : *node.mutable_attribute()) {
        operation.attributes.emplace(attribute.name(), read(attribute, operation.captures));
      }
    });
    return operation;
  }

  Attribute read(pb::AttributeProto& attribute, std::vector<std::string>& captures) {
    switch (attribute.type()) {
      case pb::AttributeProto::INT:
        return attribute.i();
      case pb::AttributeProto::FLOAT:
        return attribute.f();
      case pb::AttributeProto::STRING:
        return attribute.s();
      case pb::AttributeProto::INTS:
        return std::vector<std::int64_t>(attribute.ints().begin(), attribute.ints().end());
      case pb::AttributeProto::FLOATS:
        return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
      case pb::AttributeProto::STRINGS:
        return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
      case pb::AttributeProto::TENSOR:
        return std::visit([](const auto& held) { return Attribute(held); },
                          read(*attribute.mutable_t()));
      case pb::AttributeProto::GRAPH: {
        auto body = std::make_shared<const Body>(read(*attribute.mutable_g()));
        captures.insert(captures.end(), body->outputs.begin(), body->outputs.end());
        for (const Operation& inner : body->operations) {
          captures.insert(captures.end(), inner.inputs.begin(), inner.inputs.end());
          captures.insert(captures.end(), inner.captures.begin(), inner.captures.end());
        }
        return body;
      }
      default:
        return Unreadable{
            fmt::format("an attribute of type {}", static_cast<int>(attribute.type()))};
    }
  }

  std::variant<Tensor, Unreadable> read(pb::TensorProto& tensor) {
    const std::optional<ElementType> type = element_type(tensor.data_type());
    if (!type) return Unreadable{fmt::format("a tensor of ONNX type {}", tensor.data_type())};
    Shape shape(tensor.dims().begin(), tensor.dims().end());
    const auto size = checked_multiply<std::uint64_t>(element_count(shape), size_of(*type));
    const bool external = tensor.data_location() == pb::TensorProto::EXTERNAL;
    const bool packed = type == ElementType::i4 || type == ElementType::u4;
    SharedBytes bytes = external ? external_bytes(tensor, packed ? divide_up(size, 2) : size)
                                 : own_bytes(tensor, *type);
    if (external && !reserve_) return Unreadable{"external data"};
    if (packed && reserve_) reserve_(tensor.name(), size);
    if (packed) bytes = unpack_halves(bytes, size, type == ElementType::i4);
    return Tensor(*type, std::move(shape), std::move(bytes));
  }

  static SharedBytes own_bytes(pb::TensorProto& tensor, ElementType type) {
    if (tensor.has_raw_data()) {
      const auto raw = std::make_shared<const std::string>(std::move(*tensor.mutable_raw_data()));
      return {raw, bytes_of(*raw)};
    }
    switch (type) {
      case ElementType::f32:
        return pack(tensor.float_data(), size_of(type));
      case ElementType::f64:
        return pack(tensor.double_data(), size_of(type));
      case ElementType::i64:
        return pack(tensor.int64_data(), size_of(type));
      case ElementType::u32:
      case ElementType::u64:
        return pack(tensor.uint64_data(), size_of(type));
      default:
        return pack(tensor.int32_data(), size_of(type));
    }
  }

  SharedBytes external_bytes(const pb::TensorProto& tensor, std::uint64_t size) {
    std::string location;
    std::uint64_t offset = 0;
    for (const pb::StringStringEntryProto& entry : tensor.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() == "offset") offset = parse_count(entry);
      if (entry.key() == "length") size = parse_count(entry);
    }
    const SharedBytes& file = read_beside_model(location);
    if (!reserve_) return {};
    if (offset > file.size() || size > file.size() - offset) {
      fail(ErrorCode::invalid_data,
           "needs {} bytes at {} of {}, which has only {}: is it truncated?", size, offset,
           location, file.size());
    }
    return {file.owner(), file.span().subspan(offset, size)};
  }

  /// A model from a stranger must not be able to read other files into its weights.
  const SharedBytes& read_beside_model(const fs::path& location) {
    const fs::path file = path_.parent_path() / location;
    if (const auto found = external_.find(file); found != external_.end()) return found->second;

    std::error_code error;
    const auto resolved = [&](const fs::path& path) {
      const fs::path real =
          error ? path : fs::weakly_canonical(fs::current_path(error) / path, error);
      return real.has_filename() ? real : real.parent_path();
    };
    // In a Hugging Face cache, the model and its data are both links into one other folder.
    const bool inside = location.is_relative() && !location.empty() &&
                        location.native().find('\0') == std::string::npos &&
                        std::ranges::count(location, fs::path("..")) == 0 &&
                        (lies_in(resolved(file), resolved(path_.parent_path())) ||
                         resolved(file).parent_path() == resolved(path_).parent_path());
    if (!inside || error) {
      fail(ErrorCode::invalid_data, "its external data \"{}\" is not inside the model's folder",
           location.string());
    }
    if (!reserve_) return external_[file];
    const InputFile data(file);
    reserve_(location.string(), data.size());
    return external_[file] = data.read(0, data.size());
  }

  fs::path path_;
  Reserve reserve_;
  std::map<fs::path, SharedBytes> external_;
};

Declaration declaration(const pb::ValueInfoProto& info) {
  const pb::TypeProto::Tensor& tensor = info.type().tensor_type();
  Declaration declared{element_type(tensor.elem_type())};
  if (!tensor.has_shape()) return declared;
  Shape& shape = declared.shape.emplace();
  for (const auto& size : tensor.shape().dim()) {
    shape.push_back(size.has_dim_value() ? size.dim_value() : -1);
  }
  return declared;
}

}  // namespace

Model parse_model(const SharedBytes& file, const fs::path& path, const Reserve& reserve) {
  if (file.size() > std::numeric_limits<int>::max()) {
    fail(ErrorCode::limit_exceeded,
         "is larger than protobuf's limit of 2 GiB\nsave it with external data");
  }
  pb::ModelProto proto;
  if (!proto.ParseFromArray(file.data(), static_cast<int>(file.size()))) {
    fail(ErrorCode::invalid_data, "starts as an ONNX model, but is truncated or damaged");
  }

  Model model;
  for (const pb::OperatorSetIdProto& set : proto.opset_import()) {
    if (is_standard(set.domain())) model.opset = set.version();
  }
  if (proto.opset_import().empty()) {
    fail(ErrorCode::invalid_data, "names no opset, so it is truncated or older than ONNX 1.0");
  }
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();
  pb::GraphProto& graph = *proto.mutable_graph();
  Reader reader(path, reserve);
  model.body = reader.read(graph);
  model.external_files = reader.external_files();
  for (const pb::ValueInfoProto& input : graph.input()) {
    if (!model.body.initializers.contains(input.name())) model.inputs.push_back(input.name());
  }
  for (const auto* list : {&graph.input(), &graph.output(), &graph.value_info()}) {
    for (const auto& info : *list) model.declarations.emplace(info.name(), declaration(info));
  }
  return model;
}

std::optional<ElementType> element_type(std::int64_t code) {
  using Proto = pb::TensorProto;
  constexpr std::int64_t kUint4 = 21;  // These are newer than Debian's schema.
  constexpr std::int64_t kInt4 = 22;
  static const std::map<std::int64_t, ElementType> types = {{Proto::FLOAT16, ElementType::f16},
                                                            {Proto::BFLOAT16, ElementType::bf16},
                                                            {Proto::FLOAT, ElementType::f32},
                                                            {Proto::DOUBLE, ElementType::f64},
                                                            {Proto::INT8, ElementType::i8},
                                                            {Proto::UINT8, ElementType::u8},
                                                            {Proto::INT16, ElementType::i16},
                                                            {Proto::UINT16, ElementType::u16},
                                                            {Proto::INT32, ElementType::i32},
                                                            {Proto::UINT32, ElementType::u32},
                                                            {Proto::INT64, ElementType::i64},
                                                            {Proto::UINT64, ElementType::u64},
                                                            {Proto::BOOL, ElementType::boolean},
                                                            {kUint4, ElementType::u4},
                                                            {kInt4, ElementType::i4}};
  const auto found = types.find(code);
  return found != types.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace ferry::import::onnx
