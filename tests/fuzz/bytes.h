// A fuzzer's input, as a supply of choices. Past its end every choice is the first.
#ifndef TESTS_FUZZ_BYTES_H_
#define TESTS_FUZZ_BYTES_H_

#include <cstdint>
#include <string>
#include <vector>

namespace dlo_test {

class Bytes {
 public:
  Bytes(const uint8_t *data, size_t size) : at_(data), end_(data + size) {}

  bool empty() const { return at_ == end_; }
  size_t Below(size_t count) { return (empty() ? 0 : *at_++) % count; }

  template <class T>
  T Pick(const std::vector<T> &items) {
    return items[Below(items.size())];
  }

  // Small, or next to a power of two, of either sign.
  int64_t Number() {
    if (Below(2) == 0) return static_cast<int64_t>(Below(40)) - 2;
    const uint64_t power = uint64_t{1} << Below(64);
    const uint64_t near = power + Below(3) - 1;
    return static_cast<int64_t>(Below(8) == 0 ? 0 - near : near);
  }

 private:
  const uint8_t *at_, *end_;
};

// Each aborts on a fault.
void TryDescriptors(Bytes &bytes);
void TryWords(Bytes &bytes);

}  // namespace dlo_test

#endif  // TESTS_FUZZ_BYTES_H_
