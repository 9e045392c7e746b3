#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "db/path.h"
#include "dlpack_ops/dtype.h"
#include "kernels/error.h"
#include "tools/cli/command.h"
#include "tools/cli/exit.h"

#define MORE "\n                     "
#define REFUSE(...) exit(cli_report(CLI_REFUSED, __VA_ARGS__))

enum { MOST_CANDIDATES = 1000, MOST_PROBLEMS = 100000, MOST_SEED = 99999999 };

static const struct {
  char key;
  const char *name, *value, *help;
} options[] = {
    {'o', "op", "NAME", "only this op; repeatable"},
    {'d', "device", "DEVICE", "cpu or cuda:N"},
    {'t', "dtype", "DTYPE", "the dtype of the main input, such as float16; repeatable"},
    {'s', "shape", "SPEC",
     "this problem in place of the samples: the main input's shape, then" MORE
     "attributes, such as \"4096x1024 k=8\" or \"64x256x49 axis=0,2\";" MORE
     "needs --op; repeatable"},
    {'l', "layout", "VIEW",
     "how the inputs lie in memory, such as contiguous (the default)," MORE
     "offset, sliced, stepped or transposed; repeatable"},
    {'q', "quick", NULL, "only a few samples of each op, in one dtype"},
    {'r', "recorded", NULL, "the problems that programs ran with DLPACK_OPS_RECORD=1"},
    {'x', "exhaustive", NULL, "time every config that is not far behind at full length"},
    {'u', "budget", "SECONDS", "start no problem after this time; the ops take turns"},
    {'a', "again", NULL, "also the problems that are tuned already"},
    {'m', "count", "N", "how many problems to draw (default: 200)"},
    {'e', "seed", "N", "which ones (default: 0)"},
    {'n', "candidates", "N",
     "check and time every config; show the default, the best of each" MORE
     "variant and the N best (with --csv or --json, all of them)"},
    {'j', "json", NULL, "print JSON"},
    {'c', "csv", NULL, "print CSV"},
    {'b', "db", "FILE",
     "the database (default: $DLPACK_OPS_DB, else dlpack_ops/tuning.db" MORE "in the XDG cache)"},
    {'h', "help", NULL, "print this help"},
};
enum { OPTION_COUNT = sizeof options / sizeof options[0] };

static cli_arguments arguments;
static const dlo_op **ops;
static const char **shapes;

static bool takes(const cli_command *command, char key) {
  return key == 'h' || strchr(command->options, key) != NULL;
}

static void print_help(const cli_command *command) {
  printf("usage: dlpack-ops %s [OPTION...]%s\n\n%s\n\n", command->name,
         command->takes_files ? " FILE..." : "", command->description);
  for (int i = 0; i < OPTION_COUNT; ++i) {
    if (!takes(command, options[i].key)) continue;
    char usage[32];
    snprintf(usage, sizeof usage, "--%s %s", options[i].name,
             options[i].value != NULL ? options[i].value : "");
    printf("  %-18s %s\n", usage, options[i].help);
  }
}

// These give NULL past the last.
static const char *op_name(int i) { return dlo_ops[i] != NULL ? dlo_ops[i]->name : NULL; }
static const char *dtype_name(int i) { return i < DLO_DTYPE_COUNT ? dlo_dtype_name(i) : NULL; }
static const char *view_name(int i) { return i < DLO_VIEW_COUNT ? dlo_view_names[i] : NULL; }

static int choose(const char *what, const char *given, const char *(*name)(int)) {
  char known[1024] = "";
  for (int i = 0; name(i) != NULL; ++i) {
    if (strcmp(given, name(i)) == 0) return i;
    const size_t used = strlen(known);
    snprintf(known + used, sizeof known - used, " %s", name(i));
  }
  REFUSE("there is no %s \"%s\"; expected one of:%s", what, given, known);
}

// -1 unless the text is a number of a few digits.
static int read_count(const char *text) {
  const size_t digits = strspn(text, "0123456789");
  return digits > 0 && digits < 9 && text[digits] == '\0' ? (int)strtol(text, NULL, 10) : -1;
}

static int read_number(const char *option, const char *text, int least, int most) {
  const int number = read_count(text);
  if (number < least || number > most)
    REFUSE("%s is \"%s\"; expected %d to %d", option, text, least, most);
  return number;
}

static double read_seconds(const char *text) {
  char *end = NULL;
  const double seconds = strtod(text, &end);
  if (*end != '\0' || !(seconds > 0)) REFUSE("--budget is \"%s\"; expected seconds above 0", text);
  return seconds;
}

static const dlo_gpu *read_device(const char *text) {
  static const char prefix[] = "cuda:";
  if (strcmp(text, "cpu") == 0) return NULL;
  const size_t length = strlen(prefix);
  const int ordinal = strncmp(text, prefix, length) == 0 ? read_count(text + length) : -1;
  if (ordinal < 0) REFUSE("--device is \"%s\"; expected cpu or cuda:N", text);
  const dlo_gpu *gpu = dlo_cuda_gpu(ordinal);
  if (gpu == NULL) REFUSE("cannot use %s: %s", text, dlo_failure());
  return gpu;
}

static void add_op(const dlo_op *op) {
  const dlo_op **slot = ops;
  while (*slot != NULL && *slot != op) ++slot;
  *slot = op;
  arguments.selection.ops = ops;
}

static void add_shape(const char *spec) {
  const char **slot = shapes;
  while (*slot != NULL) ++slot;
  *slot = spec;
  arguments.selection.shapes = shapes;
}

static void set_format(cli_format format) {
  if (arguments.format != CLI_TEXT && arguments.format != format) {
    REFUSE("got both --json and --csv; expected one of them");
  }
  arguments.format = format;
}

static void apply(const cli_command *command, int key, const char *value) {
  dlo_plan_filter *selection = &arguments.selection;
  switch (key) {
    case 'o':
      add_op(dlo_ops[choose("op", value, op_name)]);
      break;
    case 'd':
      selection->gpu = read_device(value);
      arguments.device = dlo_model_of(selection->gpu);
      arguments.names_device = true;
      break;
    case 't':
      selection->dtypes |= 1U << choose("dtype", value, dtype_name);
      break;
    case 's':
      add_shape(value);
      break;
    case 'l':
      selection->views |= 1U << choose("layout", value, view_name);
      break;
    case 'q':
      selection->quick = true;
      break;
    case 'n':
      arguments.candidates = read_number("--candidates", value, 1, MOST_CANDIDATES);
      break;
    case 'r':
      arguments.recorded = true;
      break;
    case 'x':
      arguments.exhaustive = true;
      break;
    case 'u':
      arguments.budget_seconds = read_seconds(value);
      break;
    case 'a':
      arguments.again = true;
      break;
    case 'm':
      arguments.count = read_number("--count", value, 1, MOST_PROBLEMS);
      break;
    case 'e':
      arguments.seed = read_number("--seed", value, 0, MOST_SEED);
      break;
    case 'j':
    case 'c':
      set_format(key == 'j' ? CLI_JSON : CLI_CSV);
      break;
    case 'b':
      if (value[0] == '\0') REFUSE("--db is empty; expected the path of a file");
      arguments.database = value;
      break;
    default:
      print_help(command);
      exit(EXIT_SUCCESS);
  }
}

const cli_arguments *cli_parse_arguments(const cli_command *command, int argc, char **argv) {
  struct option known[OPTION_COUNT + 1] = {0};
  for (int i = 0, count = 0; i < OPTION_COUNT; ++i) {
    if (!takes(command, options[i].key)) continue;
    known[count++] =
        (struct option){options[i].name, options[i].value != NULL, .val = options[i].key};
  }
  arguments = (cli_arguments){0};
  optind = 1;
  ops = cli_allocated(calloc((size_t)argc, sizeof(const dlo_op *)));
  shapes = cli_allocated(calloc((size_t)argc, sizeof *shapes));
  const char **file = cli_allocated(calloc((size_t)argc, sizeof *file));
  arguments.files = file;
  // "+" stops at a word that is no option, so `word` is always the one being read.
  for (int key = 0, word = 1; word < argc; word = optind) {
    if (command->takes_files && argv[word][0] != '-') {
      *file++ = argv[optind++];
      continue;
    }
    key = getopt_long(argc, argv, "+:h", known, NULL);
    if (key == ':') REFUSE("%s needs a value", argv[word]);
    if (key == '?' || key == -1) {
      REFUSE("%s does not take \"%s\"; see dlpack-ops %s --help", command->name, argv[word],
             command->name);
    }
    apply(command, key, optarg);
  }
  if (shapes[0] != NULL && ops[0] == NULL) REFUSE("--shape needs --op, to say whose shape it is");
  arguments.database = cli_allocated(dlo_db_path(arguments.database));
  return &arguments;
}
