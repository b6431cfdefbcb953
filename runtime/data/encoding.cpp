#include "data/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include <algorithm>
#include <memory>
#include <span>

#include "base/on_demand.h"

namespace ferry::data {
namespace {

const OnDemandLibrary& libicu() {
  static const OnDemandLibrary library(FERRY_LIBICU, "reading text that is not UTF-8");
  return library;
}

// The extra level lets ICU's macros add its version to the name.
#define ICU_FUNCTION(name) FERRY_FUNCTION(libicu(), name)

// Version 0.1 read Windows-1252, and those files must still read. A list of names is too short for
// ICU's first guess, which takes "niño niña" for ISO-8859-2. So one Latin code page stands for all.
constexpr char kLatin[] = "windows-1252";
constexpr std::string_view kOtherEncodings[] = {
    "UTF-16LE",   "UTF-16BE",     "windows-1251", "KOI8-R",       "ISO-8859-5",
    "ISO-8859-7", "windows-1253", "windows-1255", "windows-1256", "ISO-8859-8",
    "Shift_JIS",  "EUC-JP",       "EUC-KR",       "GB18030",      "Big5"};

/// ICU gives this much to any encoding that the bytes do not rule out.
constexpr int kNoEvidence = 10;

std::optional<DecodedText> convert_from(const char* encoding, std::string_view bytes) {
  const auto convert = [&](std::string& out) {
    UErrorCode status = U_ZERO_ERROR;
    return ICU_FUNCTION(ucnv_convert)("UTF-8", encoding, out.data(), static_cast<int>(out.size()),
                                      bytes.data(), static_cast<int>(bytes.size()), &status);
  };
  std::string text;
  text.resize(convert(text));
  convert(text);
  if (text.empty() || text.find('\0') != std::string::npos) return std::nullopt;
  return DecodedText{std::move(text), encoding};
}

}  // namespace

std::optional<DecodedText> decode_text(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<UCharsetDetector, void (*)(UCharsetDetector*)> detector(
      ICU_FUNCTION(ucsdet_open)(&status), ICU_FUNCTION(ucsdet_close));
  ICU_FUNCTION(ucsdet_setText)
  (detector.get(), bytes.data(), static_cast<int>(bytes.size()), &status);
  int count = 0;
  const UCharsetMatch** matches = ICU_FUNCTION(ucsdet_detectAll)(detector.get(), &count, &status);

  std::optional<DecodedText> latin = convert_from(kLatin, bytes);
  for (const UCharsetMatch* match : std::span(matches, count)) {
    if (ICU_FUNCTION(ucsdet_getConfidence)(match, &status) <= kNoEvidence) break;
    const char* name = ICU_FUNCTION(ucsdet_getName)(match, &status);
    if (std::ranges::count(kOtherEncodings, name) == 0) {
      if (latin) break;
    } else if (std::optional<DecodedText> text = convert_from(name, bytes)) {
      return text;
    }
  }
  return latin;
}

}  // namespace ferry::data
