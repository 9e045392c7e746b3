#include <stdio.h>
#include <sys/stat.h>

#include "tools/cli/command.h"
#include "tools/cli/exit.h"

static bool is_same_file(const char *a, const char *b) {
  struct stat left;
  struct stat right;
  return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
         left.st_ino == right.st_ino;
}

static int run(const cli_arguments *arguments) {
  if (arguments->files[0] == NULL) return cli_report(CLI_REFUSED, "merge needs a FILE to take in");
  dlo_db *db = NULL;
  const dlo_db_status opened = dlo_db_open(arguments->database, &db);
  if (opened.state != DLO_DB_OK)
    return cli_report_database(CLI_FAILED, arguments->database, &opened);
  int status = 0;
  for (const char *const *file = arguments->files; *file != NULL; ++file) {
    // A pattern such as *.db names the target too.
    if (is_same_file(*file, arguments->database)) continue;
    const dlo_db_merger merger = dlo_db_merge(db, *file);
    if (merger.target.state != DLO_DB_OK) {
      status = cli_report_database(CLI_FAILED, arguments->database, &merger.target);
      break;
    }
    if (merger.source.state != DLO_DB_OK) {
      status = cli_report_database(CLI_FAILED, *file, &merger.source);
    } else {
      printf("%s: took %d of %d rows\n", *file, merger.taken, merger.rows);
    }
  }
  dlo_db_close(db);
  return status;
}

const cli_command cli_merge = {
    .name = "merge",
    .summary = "add the rows of other databases to this one",
    .description =
        "Adds each FILE's rows, of any devices, and its recorded problems to the database. Of two\n"
        "rows with one key, the one that was tuned later stays. A FILE is taken whole or not at "
        "all.",
    .options = "b",
    .takes_files = true,
    .run = run,
};
