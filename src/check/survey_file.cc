// A survey as it is saved. It is only a cache, so its form may change with any build.

#include <nlohmann/json.hpp>

#include "check/survey.h"
#include "formats/bytes.h"
#include "storage/input_file.h"
#include "storage/writers.h"

namespace boxwright {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Size, height, width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, severity, code, where, message, fix)

namespace check {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Survey::SampledBox, record, class_id, height, width, photo)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Survey::SampledPhoto, record, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Survey, findings, stored_boxes, boxes_per_class, sample, flattest, tallest,
                                   largest, unusable_records, photos_with_boxes, faulty)

namespace {

constexpr int64_t kHashBytes = sizeof(uint64_t);

std::string Head(const std::string& fingerprint, std::span<const uint64_t> hashes, std::string_view rest) {
  return FixedBytes(std::ssize(hashes)) + FixedBytes(MaskedCrc(BytesOf(hashes))) +
         FixedBytes(MaskedCrc(rest)) + fingerprint;
}

}  // namespace

// The hashes stand apart, so that they are never copied. The rest is CBOR, since names need not be UTF-8.
void SaveSurvey(const Survey& survey, const std::string& fingerprint, const std::string& path) {
  std::string rest;
  nlohmann::json::to_cbor(survey, rest);
  AtomicWriter file(path);
  file.Write(Head(fingerprint, survey.photo_hashes, rest));
  file.Write(BytesOf(std::span(survey.photo_hashes)));
  file.Write(rest);
  file.Commit();
}

std::optional<Survey> LoadSurvey(const std::string& fingerprint, const std::string& path) {
  const InputFile file(path);
  const int64_t start = std::ssize(Head(fingerprint, {}, ""));
  const std::string head = file.Read(0, std::min(start, file.size()));
  if (file.size() < start || !head.ends_with(fingerprint)) return std::nullopt;
  const auto count = LoadFixed<int64_t>(head);
  if (count < 0 || count > (file.size() - start) / kHashBytes) return std::nullopt;
  std::vector<uint64_t> hashes(count);
  file.Read(start, WritableBytes(std::span(hashes)));
  const std::string rest = file.Read(start + count * kHashBytes, file.size() - start - count * kHashBytes);
  if (head != Head(fingerprint, hashes, rest)) return std::nullopt;
  auto survey = nlohmann::json::from_cbor(rest).get<Survey>();
  survey.photo_hashes = std::move(hashes);
  return survey;
}

}  // namespace check
}  // namespace boxwright
