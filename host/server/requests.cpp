#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>

#include "base/file.h"
#include "base/integers.h"
#include "base/json.h"
#include "server/json.h"
#include "server/protocol.h"

namespace ferry::server {
namespace {

using Images = std::vector<Image>;

constexpr std::int64_t kMostImages = 1024;

/// Takes the first `count` bytes off `rest`.
std::string_view take(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) {
    fail(ErrorCode::invalid_argument, "{} bytes are announced, but {} follow", count, rest.size());
  }
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

std::int64_t whole_number(const Json& value, std::string_view what) {
  if (!value.is_number_unsigned() || value.get<std::int64_t>() < 0) {
    fail(ErrorCode::invalid_argument, "{} must be a whole number, 0 or more", what);
  }
  return value;
}

/// Null if there is none.
const Json& member(const Json& object, const char* key) {
  static const Json none;
  return object.contains(key) ? object[key] : none;
}

const Json& parameter(const Json& object, const char* key) {
  return member(member(object, "parameters"), key);
}

const Json& list_at(const Json& object, const char* key) {
  const Json& list = member(object, key);
  if (!list.is_array()) fail(ErrorCode::invalid_argument, "\"{}\" must be a list", key);
  return list;
}

/// Data may be flat, or nested as its shape is.
template <class Visit>
void for_each_element(const Json& data, const Visit& visit) {
  if (!data.is_array()) return visit(data);
  for (const Json& item : data) for_each_element(item, visit);
}

template <class Number>
std::vector<float> floats_from(std::string_view bytes) {
  if (bytes.size() % sizeof(Number) != 0) {
    fail(ErrorCode::invalid_argument, "{} bytes do not make numbers of {} bytes", bytes.size(),
         sizeof(Number));
  }
  std::vector<float> values(bytes.size() / sizeof(Number));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Number number{};
    std::memcpy(&number, bytes.data() + i * sizeof number, sizeof number);
    values[i] = static_cast<float>(number);
  }
  return values;
}

std::vector<float> read_numbers(const Json& input, std::optional<std::string_view> binary) {
  const std::string type = input.at("datatype");
  if (type != "FP32" && type != "FP64" && type != "UINT8") {
    fail(ErrorCode::invalid_argument, "the datatype must be FP32, FP64, UINT8 or BYTES, not {}",
         type);
  }
  if (binary && type == "FP32") return floats_from<float>(*binary);
  if (binary && type == "FP64") return floats_from<double>(*binary);
  if (binary) return floats_from<std::uint8_t>(*binary);
  std::vector<float> values;
  for_each_element(list_at(input, "data"), [&](const Json& it) { values.push_back(it); });
  return values;
}

std::vector<std::uint8_t> from_base64(const std::string& text) {
  const std::unique_ptr<EVP_ENCODE_CTX, void (*)(EVP_ENCODE_CTX*)> context(EVP_ENCODE_CTX_new(),
                                                                           EVP_ENCODE_CTX_free);
  if (!context) throw std::bad_alloc();
  EVP_DecodeInit(context.get());
  std::vector<std::uint8_t> bytes(text.size());
  int most = 0;
  int last = 0;
  if (text.size() > std::numeric_limits<int>::max() ||
      EVP_DecodeUpdate(context.get(), bytes.data(), &most, bytes_of(text).data(),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(context.get(), bytes.data() + most, &last) < 0) {
    fail(ErrorCode::invalid_argument, "an image in JSON must be in base64");
  }
  bytes.resize(most + last);
  return bytes;
}

Images read_images(const Json& input, std::int64_t count, std::optional<std::string_view> binary) {
  if (count > kMostImages) {
    fail(ErrorCode::limit_exceeded, "a request may hold {} images, not {}", kMostImages, count);
  }
  Images images;
  const auto add = [&](const Image& image) {
    if (std::ssize(images) == count) {
      fail(ErrorCode::invalid_argument, "there are more images than the shape's {}", count);
    }
    images.push_back(image);
  };
  while (binary && !binary->empty()) {
    std::uint32_t length = 0;
    std::memcpy(&length, take(*binary, sizeof length).data(), sizeof length);
    add(Image::encoded(bytes_of(take(*binary, length))));
  }
  if (!binary) {
    for_each_element(list_at(input, "data"), [&](const Json& text) {
      add(Image::encoded(from_base64(text.get_ref<const std::string&>())));
    });
  }
  if (std::ssize(images) != count || count == 0) {
    fail(ErrorCode::invalid_argument, "there are {} images, and the shape has {}", images.size(),
         count);
  }
  return images;
}

/// A tensor alone, or any number of images.
std::vector<Input> read_input(const Json& input, std::string_view& rest) {
  std::vector<std::int64_t> shape;
  std::int64_t count = 1;
  for (const Json& side : list_at(input, "shape")) {
    count = checked_multiply(count, shape.emplace_back(whole_number(side, "each side")));
  }
  std::optional<std::string_view> binary;
  if (const Json& size = parameter(input, "binary_data_size"); !size.is_null()) {
    binary = take(rest, whole_number(size, "binary_data_size"));
  }
  std::vector<Input> read;
  if (input.at("datatype") == "BYTES") {
    for (const Image& image : read_images(input, count, binary)) read.emplace_back(image);
  } else {
    read.emplace_back(Tensor{std::move(shape), read_numbers(input, binary)});
  }
  return read;
}

std::size_t index_of(const Json& item, const std::vector<TensorInfo>& known, const char* kind) {
  const std::string name = item.at("name");
  std::vector<std::string_view> names;
  for (const TensorInfo& info : known) {
    if (info.name == name) return names.size();
    names.emplace_back(info.name);
  }
  fail(ErrorCode::invalid_argument, "the model has no {} \"{}\", only \"{}\"", kind, name,
       fmt::join(names, "\", \""));
}

std::vector<std::vector<Input>> read_parts(const Json& body, std::string_view rest,
                                           const Model& model) {
  std::vector<std::vector<Input>> by_input(model.inputs().size());
  for (const Json& input : list_at(body, "inputs")) {
    const std::size_t index = index_of(input, model.inputs(), "input");
    with_context(fmt::format("input \"{}\"", model.inputs()[index].name), [&] {
      if (!by_input[index].empty()) fail(ErrorCode::invalid_argument, "it is given twice");
      by_input[index] = read_input(input, rest);
    });
  }
  if (!rest.empty()) fail(ErrorCode::invalid_argument, "{} bytes belong to no input", rest.size());

  std::vector<std::vector<Input>> parts(by_input.front().size());
  for (std::size_t index = 0; index < by_input.size(); ++index) {
    const std::string& name = model.inputs()[index].name;
    if (by_input[index].empty()) fail(ErrorCode::invalid_argument, "input \"{}\" is missing", name);
    if (by_input[index].size() != parts.size()) {
      fail(ErrorCode::invalid_argument, "if one input has several images, each must have as many");
    }
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i].push_back(std::move(by_input[index][i]));
  }
  return parts;
}

std::vector<WantedOutput> read_wanted(const Json& body, const Model& model) {
  const bool binary = parameter(body, "binary_data_output") == true;
  std::vector<WantedOutput> wanted;
  if (member(body, "outputs").empty()) {
    for (std::size_t i = 0; i < model.outputs().size(); ++i) wanted.push_back({i, binary});
    return wanted;
  }
  for (const Json& output : list_at(body, "outputs")) {
    const std::size_t index = index_of(output, model.outputs(), "output");
    if (std::ranges::count(wanted, index, &WantedOutput::index) != 0) {
      fail(ErrorCode::invalid_argument, "output \"{}\" is asked for twice",
           model.outputs()[index].name);
    }
    if (!parameter(output, "shared_memory_region").is_null()) {
      fail(ErrorCode::unsupported, "this server has no shared memory extension");
    }
    const Json& own = parameter(output, "binary_data");
    const Json& classes = parameter(output, "classification");
    wanted.push_back({index, own.is_null() ? binary : own.get<bool>(),
                      classes.is_null() ? 0 : whole_number(classes, "classification")});
  }
  return wanted;
}

std::uint64_t json_length(const HttpRequest& request) {
  const auto header = request.headers.find(kJsonLengthHeader);
  if (header == request.headers.end()) return request.body.size();
  const std::string& text = header->second;
  std::uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
  if (error != std::errc{} || *end != '\0') {
    fail(ErrorCode::invalid_argument, "{} is not a number", kJsonLengthHeader);
  }
  return length;
}

/// A raw binary request has no JSON. Its body is one sample, and its outputs are all binary.
Inference read_raw(const HttpRequest& request, const Model& model) {
  if (model.inputs().size() != 1) {
    fail(ErrorCode::invalid_argument, "a raw request is for a model with one input, not {}",
         model.inputs().size());
  }
  Inference inference{.samples = 1};
  std::vector<Input>& inputs = inference.parts.emplace_back();
  if (request.header("content-type").starts_with("image/")) {
    inputs.emplace_back(Image::encoded(bytes_of(request.body)));
  } else if (request.body.size() == bytes_a_sample(model.inputs())) {
    inputs.emplace_back(Tensor{model.inputs().front().shape, floats_from<float>(request.body)});
  } else {
    fail(ErrorCode::invalid_argument,
         "a raw request must have the {} bytes of one FP32 sample, not {}\n"
         "for a picture's file, give a Content-Type such as image/jpeg",
         bytes_a_sample(model.inputs()), request.body.size());
  }
  for (std::size_t i = 0; i < model.outputs().size(); ++i) {
    inference.outputs.push_back({.index = i, .binary = true});
  }
  return inference;
}

}  // namespace

Inference read_inference(const HttpRequest& request, const Model& model) {
  if (request.header(kJsonLengthHeader) == "0") return read_raw(request, model);
  std::string_view rest = request.body;
  const std::string_view text = take(rest, json_length(request));
  return read_json(text, [&](const Json& body) {
    Inference inference{.parts = read_parts(body, rest, model),
                        .outputs = read_wanted(body, model)};
    if (const Json& id = member(body, "id"); !id.is_null()) inference.id = id.get<std::string>();
    const auto* tensor = std::get_if<Tensor>(&inference.parts.front().front());
    const bool batch = tensor && !tensor->shape.empty() && tensor->shape != model.inputs()[0].shape;
    inference.samples = batch ? tensor->shape.front() : std::ssize(inference.parts);
    return inference;
  });
}

}  // namespace ferry::server
