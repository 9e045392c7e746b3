#include "tests/families.h"

#include <stdexcept>

#include "dlpack_ops/dtype.h"

namespace dlo_test {
namespace {

using std::string;
using std::to_string;

string DtypeAmong(uint32_t set, Random &random) {
  return dlo_dtype_name(random.Pick(DtypesIn(set)));
}

string NoSettings(const dlo_op *, const Shape &, dlo_dtype, Random &) { return ""; }

string MaskSettings(const dlo_op *, const Shape &, dlo_dtype, Random &random) {
  const string sentinel = random.Pick({"", "", " sentinel=0", " sentinel=3"});
  return sentinel + " dtype=" + DtypeAmong(DLO_FLOATS | 1 << DLO_BOOL, random);
}

string SumSettings(const dlo_op *, const Shape &shape, dlo_dtype, Random &random) {
  const int rank = static_cast<int>(shape.size());
  const string keepdims = random.OneIn(4) ? " keepdims=1" : "";
  if (rank < 2 || random.OneIn(10)) return keepdims + (random.OneIn(6) ? " axis=" : "");
  const int64_t reduced = random.Between(1, (1 << rank) - 2);
  string axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (reduced >> axis & 1) axes += "," + to_string(random.OneIn(4) ? axis - rank : axis);
  }
  return keepdims + " axis=" + axes.substr(1);
}

string MomentsSettings(const dlo_op *op, const Shape &shape, dlo_dtype dtype, Random &random) {
  const string correction = random.Pick({"", "", " correction=1", " correction=2.5"});
  const string wide = dtype != DLO_F64 && random.OneIn(3) ? " dtype=float32" : "";
  return correction + wide + SumSettings(op, shape, dtype, random);
}

string FrequencySettings(const dlo_op *op, const Shape &, dlo_dtype dtype, Random &random) {
  const string bands = to_string(random.Pick({1, 2, 3, 4, 4, 5, 6, 8, 10, 10, 16}));
  if (random.OneIn(3)) return " degree=" + bands;
  string text = " F=" + bands;
  text += random.OneIn(4) ? " +frequencies:" + DtypeAmong(DLO_FLOATS, random) : " degree=" + bands;
  text += random.Pick({"", " layout=tcnn", " layout=nerfstudio"});
  text += random.Pick({"", " include_input=0", " include_input=1"});
  if (random.OneIn(3)) text += " +weights:" + DtypeAmong(DLO_FLOATS, random);
  if (random.OneIn(3)) text += " +variance";
  if (dtype != DLO_F64 && random.OneIn(2)) {
    text += " dtype=" + DtypeAmong(DLO_FLOATS & ~(1 << DLO_F64), random);
  }
  if (op->primal != nullptr && random.OneIn(2)) text += " order=" + to_string(random.Between(2, 4));
  return text;
}

string SelectionSettings(const dlo_op *, const Shape &shape, dlo_dtype, Random &random) {
  const int64_t length = shape.back();
  const int64_t k = random.OneIn(4) ? random.Between(1, length)
                                    : random.Pick({1, 2, 3, 4, 5, 8, 8, 16, 31, 32, 33, 64, 256});
  return " k=" + to_string(std::min(k, length)) + (random.OneIn(3) ? " index_dtype=int32" : "");
}

string TopkSettings(const dlo_op *op, const Shape &shape, dlo_dtype, Random &random) {
  const auto rank = static_cast<int64_t>(shape.size());
  const int64_t axis = random.OneIn(3) ? random.Between(-rank, rank - 1) : -1;
  const int64_t length = shape[(axis + rank) % rank];
  const int64_t k = random.OneIn(4)
                        ? random.Between(0, length)
                        : random.Pick({1,  2,  3,  5,  8,   10,  16,   17,   31,   32,
                                       33, 50, 64, 65, 128, 256, 1024, 1025, 4096, 4097});
  string text = " k=" + to_string(std::min(k, length)) + " axis=" + to_string(axis);
  if (random.OneIn(3)) text += " largest=0";
  if (random.OneIn(3)) text += " sorted=0";
  if (random.OneIn(3)) text += " index_dtype=int32";
  if (random.OneIn(4)) text += " +lengths:" + DtypeAmong(DLO_INDICES, random);
  if (dlo_find_attr(op, "recall") >= 0)
    text += random.Pick({"", " recall=0.5", " recall=0.8", " recall=1"});
  return text;
}

string PairSettings(const dlo_op *op, const Shape &, dlo_dtype, Random &random) {
  const int64_t columns = random.Pick({1, 2, 5, 31, 33, 64, 127, 128, 129, 255, 256, 257, 300});
  string text = " N=" + to_string(columns) + " p=";
  text += random.Pick({"1", "2", "inf", "1", "2", "inf", "3", "0.5", "1000"});
  const dlo_op *forward = op->primal != nullptr ? op->primal : op;
  if (dlo_find_attr(forward, "k") >= 0) {
    text += " k=" +
            to_string(std::min<int64_t>(columns, random.Pick({0, 1, 2, 5, 8, 31, 32, 33, 300})));
  }
  if (dlo_find_attr(forward, "strict") >= 0) {
    text += random.Pick({" +radius", " +radius", " fixed_radius=2", " fixed_radius=2.7"});
    text += random.Pick({"", " strict=1"});
  }
  if (dlo_find_attr(forward, "index_dtype") >= 0 && random.OneIn(3)) text += " index_dtype=int32";
  return text;
}

// The ops over pairs share their problems. `settings` follow each of them.
Family PairFamily(const char *name, SameBits same_bits, const string &settings,
                  const std::vector<string> &own_corners, const std::vector<string> &own_large,
                  const char *row) {
  const auto specs = [&](std::vector<string> shared, const std::vector<string> &own) {
    for (string &spec : shared) spec += settings;
    shared.insert(shared.end(), own.begin(), own.end());
    return shared;
  };
  return {
      name,
      PairSettings,
      1,
      32,
      true,
      same_bits,
      specs({"40x8 N=260 p=inf", "35x3 N=300 p=1", "3x5x20 N=140", "2x17 N=270 p=3",
             "270x2 N=9 p=inf"},
            {}),
      specs({"3x40 N=9 p=1000", "3x40 N=9 p=0.25", "3x9 N=9 p=1e300", "3x9 N=9 p=1.0000000001",
             "3x2500 N=9 p=1", "2x1x2x1x2x1x3x2 N=9", "3x2x9x4 N=9 batch=2 shared=x:0 shared=y:1",
             "33x4 N=520 p=1", "33x4 N=520", "33x4 N=520 p=inf", "33x4 N=520 p=1.5", "260x1 N=40",
             "9x5 N=531", "3x4 N=300 p=1", "3x4 N=300 p=inf", "2x70x19 N=33 p=1"},
            own_corners),
      specs({"3x4 N=70001 p=inf", "3001x3 N=130", "300x36 N=700 p=1"}, own_large),
      4194305,
      row};
}

string CodewordSettings(const dlo_op *, const Shape &, dlo_dtype, Random &random) {
  return " K=" + to_string(random.Pick({1, 2, 3, 4, 5, 8, 15, 16, 17, 31, 32, 32, 33, 64, 65}));
}

Family ResidualFamily(const char *name) {
  return {
      name,
      CodewordSettings,
      3,
      8,
      true,
      SameBits::kUnderOneConfig,
      {"3x72x40 K=8", "2x37x19 K=7", "132x8 K=36", "2x36x132 K=32"},
      {"1x1 K=1", "5x3 K=256", "3x5 K=1001", "3x2048 K=3", "2x2500 K=33", "40x512 K=2",
       "2x1x2x1x2x1x3x2 K=2", "3x2x40x4 K=4 batch=1", "3x2x9x4 K=5 batch=1 shared=codewords",
       "3x2x2x9x4 K=33 batch=2 shared=x:0 shared=codewords:1", "2x0x5x4 K=3 batch=1", "70x1x4 K=3"},
      {"70001x4 K=3", "300x49x12 K=5", "4x700x128 K=32", "2x300x260 K=100", "1500x500 K=12",
       "150x100x72 K=20"},
      32769,
      "1024x64 K=2"};
}

std::vector<Family> MakeFamilies() {
  const std::vector<string> reduction_regimes = {
      "700x3 axis=1",  "90x64 axis=1",     "3x4099 axis=1",     "1500x3 axis=0",
      "130x96 axis=0", "20x17x24 axis=1",  "6x7x200 axis=0,2",  "5x4x3x6x8 axis=1,3",
      "37x130",        "24x8x49 axis=0,2", "5x16x731 axis=0,2", "70x8x3 axis=0,2",
  };
  const std::vector<string> large_reductions = {
      "1000003",         "3x400000 axis=1",    "300000x3 axis=0",    "70000x16 axis=1",
      "9001x120 axis=0", "4x2000x136 axis=1",  "24x5x6400 axis=0,2", "70000x3x4 axis=1",
      "5x200001 axis=0", "701x8x197 axis=0,2", "3x72x2041 axis=0,2",
  };
  return {
      {"chebyshev",
       NoSettings,
       1,
       1,
       true,
       SameBits::kEverywhere,
       {"700x3", "90x64", "9x5x40", "17x1001", "2x20000"},
       {"2x3x5x8 batch=2 shared=center:0", "4x100x33 batch=1 shared=x", "4x33 batch=1",
        "3x2x9000 batch=1", "3x4100 batch=1", "21x4500", "70x4100", "1060x4100", "3x4000x4 batch=1",
        "1x1x1x1x1x1x2x3"},
       {"300000x3", "70000x16", "1100x1001", "3x400000", "1000003", "2x30000x8 batch=1"},
       4194305,
       "512"},
      {"has_element",
       MaskSettings,
       1,
       1,
       false,
       SameBits::kEverywhere,
       {"5003", "64x64", "9x5x41"},
       {"300 sentinel=-128", "300 sentinel=127", "2x1x2x1x2x3x2x5"},
       {"1200001", "1024x1024 dtype=bool", "700x1001 dtype=float16"},
       4194305,
       "512 dtype=bool"},
      {"sum",
       SumSettings,
       3,
       1,
       false,
       SameBits::kUnderOneConfig,
       reduction_regimes,
       {"2x3x2x3x2x3x2x3 axis=0,2,4,6", "2x3x2x3x2x3x2x3 axis=1,3,5,7 keepdims=1", "33x8 axis=",
        "1x77 axis=1", "77x1 axis=1", "0x8 axis=0", "8x0 axis=0", "8x0 axis=1", "0x8 axis=1"},
       large_reductions,
       4194305,
       "512 axis=1"},
      {"moments",
       MomentsSettings,
       3,
       1,
       false,
       SameBits::kUnderOneConfig,
       reduction_regimes,
       {"2x3x2x3x2x3x2x3 axis=0,2,4,6", "9x1 axis=1 correction=1", "9x3 axis=1 correction=5",
        "9x3 axis=1 correction=-1.5", "33x8 axis=", "0x8 axis=0", "8x0 axis=1 correction=1"},
       large_reductions,
       4194305,
       "512 axis=1"},
      {"freq_encode",
       FrequencySettings,
       1,
       16,
       false,
       SameBits::kUnderOneConfig,
       {"301x3 degree=16", "9x64 degree=6", "6x25x2 degree=16 layout=tcnn",
        "131x3 degree=16 layout=nerfstudio include_input=1", "2x700 degree=3",
        "70x4 F=5 +frequencies +weights +variance"},
       {"40x3 degree=0", "40x3 degree=0 layout=tcnn", "40x3 F=0 +frequencies", "40x3 degree=64",
        "40x3 degree=64 layout=nerfstudio", "9x3 F=512 +frequencies +weights",
        "2x40 F=512 +frequencies layout=tcnn", "2x9000 degree=2", "5 degree=4",
        "3x50x3 batch=1 F=4 degree=4 +weights", "3x50x3 batch=1 F=4 +frequencies shared=x",
        "3x50x3 batch=1 F=4 +frequencies +variance shared=frequencies shared=variance"},
       {"20000x3 degree=10", "70001x1 degree=4 layout=tcnn", "1000x64 degree=6",
        "9000x3 F=8 degree=8 +weights +variance layout=nerfstudio"},
       35000001,
       "3 degree=10"},
      {"lazy_kbest",
       SelectionSettings,
       2,
       1,
       true,
       SameBits::kEverywhere,
       {"500x7 k=3", "60x256 k=8", "9x5x100 k=32", "4x4099 k=5", "3x5000 k=1", "3x3000 k=1100"},
       {"9x64 k=64", "9x65 k=64", "9x127 k=64", "1 k=1", "2x9001 k=9001", "2x1x2x1x2x1x2x9 k=2"},
       {"70000x16 k=4", "4000x256 k=8", "64x16384 k=32", "1000003 k=1", "2x500000 k=7",
        "2x400000 k=1000 index_dtype=int32", "600001 k=200000"},
       4194305,
       "512 k=8"},
      {"topk",
       TopkSettings,
       3,
       1,
       false,
       SameBits::kEverywhere,
       {"300x7 k=3", "60x256 k=8 +lengths:int32", "9x5x100 k=32 largest=0", "13x1024 k=64",
        "11x1801 k=65 sorted=0", "5x4096 k=50", "6x5003 k=1024 sorted=0 +lengths:int64",
        "3x16384 k=1", "2x33001 k=300 largest=0", "700x24 k=10 axis=0", "2x12000 k=4096",
        "2x12001 k=4097", "70001 k=9000 sorted=0 largest=0"},
       {"9x64 k=0",
        "9x64 k=0 +lengths:int32",
        "1 k=1",
        "9x32 k=32",
        "9x33 k=33",
        "9x64 k=64",
        "9x65 k=64",
        "9x65 k=65 sorted=0",
        "5x1024 k=1024",
        "5x1900 k=1025 largest=0",
        "2x4096 k=4096",
        "2x6896 k=432",
        "2x4097 k=4097",
        "2x9001 k=9001 sorted=0",
        "2x9001 k=9001 largest=0",
        "2x1x2x1x2x1x2x9 k=2",
        "2x1x2x9x2x1x2x2 k=2 axis=3 +lengths:int64",
        "40x9 k=9 +lengths:int64 largest=0",
        "40x300 k=200 +lengths:int32 sorted=0",
        "24x8192 k=64 +lengths:int32",
        "24x8193 k=1024 +lengths:int32 largest=0",
        "20x9000 k=5000 +lengths:int64",
        "20x9000 k=5000 +lengths:int32 sorted=0",
        "3x9000x2 k=4097 axis=1 index_dtype=int32",
        "3x4x50 k=5 batch=1 shared=x +lengths:int32"},
       {"70000x16 k=4", "3000x256 k=8", "48x16384 k=32", "600x1500 k=33", "1000003 k=1",
        "2200001 k=100", "4x131072 k=2048 sorted=0", "1100000 k=4096 largest=0",
        "12x100003 k=65 +lengths:int32", "8x70000 k=4097 +lengths:int64",
        "2x400000 k=1024 index_dtype=int32", "300001 k=100000", "2x70000 k=70000"},
       4194305,
       "512 k=8"},
      {"approx_topk",
       TopkSettings,
       1,
       1,
       false,
       SameBits::kEverywhere,
       {"2x1500 k=40", "2x9001 k=4200 sorted=0", "2x40003 k=2048 recall=0.5 sorted=0",
        "70001 k=2100 recall=0.8 largest=0"},
       {"9x64 k=0", "9x256 k=8", "17000 k=30", "2x34303 k=2048 recall=0.5",
        "2x34304 k=2048 recall=0.5", "40000 k=2047 recall=0.5", "40000 k=2048 recall=1",
        "40000 k=2300 recall=0.001 sorted=0", "5x40000 k=2048 recall=0.5 +lengths:int32",
        "60000x2 k=2048 axis=0 recall=0.8 sorted=0", "131072 k=7001 recall=0.6 index_dtype=int32"},
       {"1000003 k=20000 sorted=0", "1500000 k=2048", "4x131072 k=7000 recall=0.5 sorted=0",
        "3x400001 k=10000 recall=0.9 largest=0", "24x40000 k=2048 recall=0.5"},
       4194305,
       "512 k=8"},
      PairFamily("cdist", SameBits::kOnOneDevice, "", {"5x3 N=0", "300x3 N=2 p=inf", "300x20 N=1"},
                 {}, "8 N=512 p=1"),
      PairFamily("knn", SameBits::kOnOneDevice, " k=7",
                 {"5x3 N=0 k=0", "40x3 N=300 k=32", "40x3 N=300 k=33 p=1", "3x2 N=5000 k=5000 p=1",
                  "3x20x3 N=70 k=40 p=3"},
                 {"3x30x1 N=50000 k=40", "70x2x2 N=40000 k=3 p=1"}, "512 N=4 k=1 p=1"),
      PairFamily("count_within", SameBits::kOnOneDevice, " +radius",
                 {"5x3 N=0", "9x2 N=300 fixed_radius=inf strict=1", "9x2 N=300 fixed_radius=nan",
                  "9x2 N=300 fixed_radius=0", "9x1 N=300 fixed_radius=0.1"},
                 {}, "512 N=4 +radius p=1"),
      ResidualFamily("scaled_l2"),
      ResidualFamily("aggregate"),
      ResidualFamily("encoding"),
  };
}

}  // namespace

const Family &FamilyOf(const dlo_op *op) {
  static const std::vector<Family> families = MakeFamilies();
  const string name = (op->primal != nullptr ? op->primal : op)->name;
  for (const Family &family : families) {
    if (family.name == name) return family;
  }
  throw std::logic_error("add " + name + " to tests/families.cc");
}

std::vector<dlo_dtype> DtypesIn(uint32_t set) {
  std::vector<dlo_dtype> dtypes;
  for (int dtype = 0; dtype < DLO_DTYPE_COUNT; ++dtype) {
    if (set >> dtype & 1) dtypes.push_back(static_cast<dlo_dtype>(dtype));
  }
  return dtypes;
}

std::vector<const dlo_op *> AllOps() {
  std::vector<const dlo_op *> ops;
  for (const dlo_op *const *op = dlo_ops; *op != nullptr; ++op) ops.push_back(*op);
  return ops;
}

}  // namespace dlo_test
