#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace boxwright::cloud {

// Names what it is given, by the first half of its SHA-256.
class Digest {
 public:
  Digest();

  Digest& Add(std::string_view bytes);
  // 32 hexadecimal digits. Call it once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace boxwright::cloud
