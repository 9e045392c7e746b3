#include "tests/cases.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "tests/families.h"

namespace dlo_test {
namespace {

// Collects the cases of one group.
class Maker {
 public:
  Maker(const dlo_op *op, dlo_dtype dtype, int group)
      : family(FamilyOf(op)),
        random(((GTEST_FLAG_GET(random_seed) * uint64_t{64} + dlo_op_index(op)) * 16 + dtype) * 16 +
               group),
        op_(op),
        dtype_(dtype) {}

  // The subject's dimensions that are not leading ones.
  int NamedRank() const {
    return static_cast<int>(std::strlen(op_->operands[op_->subject].dims)) - 1;
  }

  void Add(const std::string &spec, dlo_data data, int inputs = 0, int results = 0) {
    cases.push_back({op_, spec, dtype_, static_cast<dlo_view_kind>(inputs),
                     static_cast<dlo_view_kind>(results), data,
                     static_cast<uint64_t>(random.Below(1000))});
  }

  // With settings drawn at random.
  std::string Spec(const Shape &shape, int batch_rank = 0) {
    std::string text;
    for (const int64_t size : shape) text += "x" + std::to_string(size);
    text = shape.empty() ? "()" : text.substr(1);
    text +=
        family.draw_settings(op_, Shape(shape.begin() + batch_rank, shape.end()), dtype_, random);
    if (batch_rank > 0) text += " batch=" + std::to_string(batch_rank) + SharedInput(batch_rank);
    return text + LeftOutGradient();
  }

  std::string LeftOutGradient() {
    std::vector<std::string> names;
    for (int i = 0; op_->primal != nullptr && i < dlo_operand_count(op_); ++i) {
      const dlo_operand &operand = op_->operands[i];
      if (operand.flags & DLO_OPTIONAL && dlo_find_operand(op_->primal, operand.name) < 0) {
        names.emplace_back(operand.name);
      }
    }
    return !names.empty() && random.OneIn(3) ? " -" + random.Pick(names) : "";
  }

  // Sums of ties are checked exactly, and normal values tell every element from the others.
  dlo_data PlainData() { return random.Pick({DLO_DATA_NORMAL, DLO_DATA_TIES}); }
  dlo_data AnyData() { return static_cast<dlo_data>(random.Below(dlo_data_count(op_))); }
  dlo_data HardRows() {
    return static_cast<dlo_data>(random.Between(DLO_DATA_ASCENDING, DLO_DATA_PERIODIC));
  }
  int AnyView() { return static_cast<int>(random.Below(DLO_VIEW_COUNT)); }

  const Family &family;
  Random random;
  std::vector<Case> cases;

 private:
  std::string SharedInput(int batch_rank) {
    if (random.OneIn(3)) return "";
    const std::string text =
        std::string(" shared=") + op_->operands[random.Below(op_->input_count)].name;
    return random.OneIn(2) ? text : text + ":" + std::to_string(random.Below(batch_rank));
  }

  const dlo_op *op_;
  dlo_dtype dtype_;
};

// Tiles are powers of two, so these lie below, at and above each, and between them.
std::vector<int64_t> EdgeSizes(int64_t most) {
  std::vector<int64_t> sizes = {1, 2, 6, 12, 24, 40, 48, 96, 200, 1000};
  for (int64_t tile = 4; tile <= 16384; tile *= 2)
    sizes.insert(sizes.end(), {tile - 1, tile, tile + 1});
  sizes.erase(std::remove_if(sizes.begin(), sizes.end(), [&](int64_t size) { return size > most; }),
              sizes.end());
  return sizes;
}

std::vector<Case> Edges(const dlo_op *op, dlo_dtype dtype) {
  Maker maker(op, dtype, 0);
  const int64_t most = 36000 / maker.family.growth;
  for (const int64_t size : EdgeSizes(most)) {
    for (int draw = 0; draw < std::max(maker.family.draws, 2); ++draw) {
      const int64_t other = maker.random.Pick(EdgeSizes(most / size));
      Shape shape = draw == 1 ? Shape{size, other} : Shape{other, size};
      if (draw == 2) shape.insert(shape.begin(), maker.random.Pick(EdgeSizes(most / size / other)));
      maker.Add(maker.Spec(shape), maker.PlainData());
    }
  }
  return maker.cases;
}

std::vector<Case> Views(const dlo_op *op, dlo_dtype dtype) {
  Maker maker(op, dtype, 1);
  for (const std::string &spec : maker.family.regimes) {
    for (int view = DLO_VIEW_CONTIGUOUS + 1; view < DLO_VIEW_COUNT; ++view) {
      // On the inputs, the results or both. The dtypes take turns, to cover all three between them.
      const int64_t side = (view + dtype + maker.cases.size() / (DLO_VIEW_COUNT - 1)) % 3;
      const bool on_inputs = side != 1 || view == DLO_VIEW_BROADCAST;
      maker.Add(spec, maker.PlainData(), on_inputs ? view : 0, side != 0 ? view : 0);
    }
  }
  return maker.cases;
}

std::vector<Case> Values(const dlo_op *op, dlo_dtype dtype) {
  Maker maker(op, dtype, 2);
  const int kinds = op->order_sensitive || static_cast<int>(dtype) < DLO_FLOAT_DTYPE_COUNT
                        ? dlo_data_count(op)
                        : 1;
  for (const std::string &spec : maker.family.regimes) {
    for (int data = 0; data < kinds; ++data) maker.Add(spec, static_cast<dlo_data>(data));
    for (int again = 0; again < 2; ++again) maker.Add(spec, DLO_DATA_SPECIAL);
  }
  return maker.cases;
}

std::vector<Case> Corners(const dlo_op *op, dlo_dtype dtype) {
  Maker maker(op, dtype, 3);
  for (const std::string &spec : maker.family.corners) {
    maker.Add(spec, DLO_DATA_NORMAL);
    maker.Add(spec, DLO_DATA_TIES, DLO_VIEW_TRANSPOSED);
  }
  for (const Shape &shape : {Shape{0, 8}, {8, 0}, {0}, {3, 0, 5}, {}, {1}, {1, 1}, {1, 77}}) {
    if (static_cast<int>(shape.size()) < maker.NamedRank()) continue;
    if (maker.family.needs_last_axis && shape.back() == 0) continue;
    maker.Add(maker.Spec(shape), DLO_DATA_NORMAL);
    maker.Add(maker.Spec(shape), DLO_DATA_TIES, maker.AnyView(), maker.AnyView());
  }
  maker.Add(maker.Spec({0, 4, 8}, 1), DLO_DATA_NORMAL);
  maker.Add(maker.Spec({2, 0, 8}, 1), DLO_DATA_NORMAL);
  return maker.cases;
}

std::vector<Case> Large(const dlo_op *op, dlo_dtype dtype) {
  Maker maker(op, dtype, 4);
  for (const std::string &spec : maker.family.large) {
    maker.Add(spec, maker.PlainData());
    if (op->order_sensitive) maker.Add(spec, maker.HardRows());
    if (dtype != UsualDtype(op) && !maker.random.OneIn(4)) continue;
    maker.Add(spec + maker.LeftOutGradient(), maker.random.Pick({DLO_DATA_SPECIAL, DLO_DATA_FAR}),
              maker.AnyView(), maker.AnyView());
  }
  maker.Add(maker.family.large[2], maker.PlainData(), DLO_VIEW_TRANSPOSED);
  return maker.cases;
}

std::vector<Case> Shapes(const dlo_op *op, dlo_dtype dtype) {
  Maker maker(op, dtype, 5);
  Random &random = maker.random;
  for (int i = 0; i < 40; ++i) {
    Shape shape(random.OneIn(5) ? random.Between(5, DLO_MAX_RANK)
                                : random.Between(std::max(maker.NamedRank(), 1), 4),
                1);
    for (int64_t room = 40000 / maker.family.growth; room > 1;) {
      const int64_t factor = random.Between(2, std::min<int64_t>(room, random.Pick({2, 4, 9, 40})));
      shape[random.Below(shape.size())] *= factor;
      room = random.OneIn(12) ? 1 : room / factor;
    }
    const int64_t leading = static_cast<int64_t>(shape.size()) - maker.NamedRank();
    const int batch_rank = random.OneIn(3) ? static_cast<int>(random.Between(0, leading)) : 0;
    const std::string spec = maker.Spec(shape, batch_rank);
    const int inputs = random.OneIn(3) ? DLO_VIEW_SHUFFLED : maker.AnyView();
    const int results = random.OneIn(2) ? DLO_VIEW_CONTIGUOUS : maker.AnyView();
    maker.Add(spec, maker.AnyData(), inputs, results);
  }
  return maker.cases;
}

}  // namespace

std::string Case::Name() const {
  char text[384];
  const dlo_recipe recipe = Recipe();
  dlo_format_recipe(&recipe, text, sizeof text);
  return text;
}

const std::vector<Group> &Groups() {
  static const std::vector<Group> groups = {
      {"Edges", Edges},     {"Views", Views}, {"Values", Values},
      {"Corners", Corners}, {"Large", Large}, {"Shapes", Shapes},
  };
  return groups;
}

std::vector<Case> AllCases(const dlo_op *op, dlo_dtype dtype) {
  std::vector<Case> all;
  for (const Group &group : Groups()) {
    const std::vector<Case> cases = group.make(op, dtype);
    all.insert(all.end(), cases.begin(), cases.end());
  }
  return all;
}

}  // namespace dlo_test
