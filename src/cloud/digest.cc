#include "cloud/digest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <span>

#include "base/error.h"

namespace boxwright::cloud {

Digest::Digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  Require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1,
          "OpenSSL has no SHA-256");
}

Digest& Digest::Add(std::string_view bytes) {
  Require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1, "SHA-256 failed");
  return *this;
}

std::string Digest::Finish() {
  std::array<unsigned char, 32> sum{};
  Require(EVP_DigestFinal_ex(context_.get(), sum.data(), nullptr) == 1, "SHA-256 failed");
  return fmt::format("{:02x}", fmt::join(std::span(sum).first(16), ""));
}

}  // namespace boxwright::cloud
