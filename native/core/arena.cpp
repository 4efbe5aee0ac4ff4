#include "core/arena.h"

#include <algorithm>

namespace headrace {
namespace {

#if defined(__SANITIZE_ADDRESS__)
constexpr bool kFenced = true;
#elif defined(__has_feature)
constexpr bool kFenced = __has_feature(address_sanitizer);
#else
constexpr bool kFenced = false;
#endif

constexpr std::align_val_t kAlignment{Arena::kAlign};
constexpr int kReviewEvery = 256;  // samples

}  // namespace

Arena::~Arena() {
  for (void* extra : overflow_) ::operator delete(extra, kAlignment);
  ::operator delete(block_, kAlignment);
}

void* Arena::allocate_bytes(size_t bytes) {
  const size_t rounded = (bytes + kAlign) / kAlign * kAlign;
  if (!kFenced && rounded <= capacity_ - used_) {
    wanted_ += rounded;
    return block_ + std::exchange(used_, used_ + rounded);
  }
  overflow_.push_back(nullptr);
  overflow_.back() = ::operator new(bytes, kAlignment);
  wanted_ += rounded;
  return overflow_.back();
}

void Arena::rewind(size_t used, size_t wanted, size_t overflow) {
  for (; overflow_.size() > overflow; overflow_.pop_back()) {
    ::operator delete(overflow_.back(), kAlignment);
  }
  peak_ = std::max(peak_, wanted_);
  used_ = used;
  wanted_ = wanted;
}

void Arena::reset() {
  rewind(0, 0, 0);
  recent_peak_ = std::max(recent_peak_, peak_);
  const bool review = ++since_review_ >= kReviewEvery;
  if (!kFenced && (peak_ > capacity_ || (review && capacity_ > 4 * recent_peak_))) {
    ::operator delete(block_, kAlignment);
    capacity_ = recent_peak_ + recent_peak_ / 4;
    block_ = static_cast<uint8_t*>(::operator new(capacity_, kAlignment, std::nothrow));
    if (block_ == nullptr) capacity_ = 0;
  }
  if (review) {
    recent_peak_ = 0;
    since_review_ = 0;
  }
  peak_ = 0;
}

}  // namespace headrace
