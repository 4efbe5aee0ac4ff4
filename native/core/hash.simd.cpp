// Each of 16 columns of 64-bit words keeps a plain sum, which any single change alters, and a sum
// of products of the words' halves under a key that differs for every position.
#include "core/hash.h"

#include <array>

#include "core/simd.h"

namespace headrace::HR_TARGET {
namespace {

constexpr size_t kColumns = 16;
constexpr size_t kStripe = kColumns * sizeof(uint64_t);
constexpr size_t kAhead = 3072;
constexpr size_t kVectors = kStripe / kVectorBytes;

constexpr std::array<uint64_t, kColumns> kKeys = [] {
  std::array<uint64_t, kColumns> keys{};
  for (size_t i = 0; i < kColumns; ++i) keys[i] = mix((i + 1) * kGolden);
  return keys;
}();

HR_INLINE U64 product_of_halves(U64 words) {
#if defined(HR_AVX512)
  return U64(_mm512_maskz_mul_epu32(0xFF, Raw(words), Raw(words >> 32)));
#elif defined(HR_X86)
  return U64(HR_X86(mul_epu32)(Raw(words), Raw(words >> 32)));
#elif defined(HR_NEON)
  return U64(vmull_u32(vmovn_u64(uint64x2_t(words)), vshrn_n_u64(uint64x2_t(words), 32)));
#else
  return (words & 0xFFFFFFFF) * (words >> 32);
#endif
}

}  // namespace

Hash hash_bytes(Bytes bytes) {
  U64 sums[kVectors]{};
  U64 products[kVectors]{};
  U64 position{};
  const auto absorb = [&](const uint8_t* stripe) {
    for (size_t i = 0; i < kVectors; ++i) {
      const U64 words = load<U64>(stripe + i * kVectorBytes);
      const U64 key = load<U64>(kKeys.data() + i * kColumns / kVectors) + position;
      sums[i] += words;
      products[i] += product_of_halves(words ^ key);
    }
    position += kGolden;
  };
  size_t done = 0;
  for (; bytes.size() - done >= kStripe; done += kStripe) {
    // The file is not in this core's cache, and the hardware's prefetcher stops at every page.
    const uint8_t* ahead = bytes.data() + std::min(done + kAhead, bytes.size() - kStripe);
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + 64);
    absorb(bytes.data() + done);
  }
  uint8_t last[kStripe]{};
  std::copy(bytes.begin() + static_cast<ptrdiff_t>(done), bytes.end(), last);
  absorb(last);

  Hash hash{mix(bytes.size()), mix(~bytes.size())};
  for (size_t column = 0; column < kColumns; ++column) {
    constexpr size_t kPerVector = kColumns / kVectors;
    const uint64_t sum = sums[column / kPerVector][column % kPerVector];
    const uint64_t product = products[column / kPerVector][column % kPerVector];
    hash.low = mix(mix(hash.low ^ sum) + product);
    hash.high = mix(mix(hash.high + product) ^ sum);
  }
  return hash;
}

}  // namespace headrace::HR_TARGET
