#include "dlpack_ops/pins.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dlpack_ops/config.h"
#include "kernels/error.h"

static char *trimmed(char *text) {
  static const char blanks[] = " \t\r\n";
  text += strspn(text, blanks);
  for (char *end = text + strlen(text); end > text && strchr(blanks, end[-1]);) *--end = '\0';
  return text;
}

// False after dlo_fail.
static bool add_entry(dlo_pins *pins, char *entry) {
  char *colon = strchr(entry, ':');
  if (colon != NULL) *colon = '\0';
  const char *text = trimmed(colon != NULL ? colon + 1 : entry);
  const dlo_op *only = colon != NULL ? dlo_find_op(trimmed(entry)) : NULL;
  if (colon != NULL && only == NULL) return dlo_fail("there is no op \"%s\"", trimmed(entry));
  const bool is_heuristic = strcmp(text, "heuristic") == 0;
  const bool on_gpu = strncmp(text, "cpu", strlen("cpu")) != 0;
  bool suits = false;
  for (int i = 0; dlo_ops[i] != NULL; ++i) {
    if (only != NULL && only != dlo_ops[i]) continue;
    dlo_pin *pin = &pins->of_op[i][on_gpu];
    dlo_config config;
    if (is_heuristic) {
      suits = pins->of_op[i][0].or_heuristic = pins->of_op[i][1].or_heuristic = true;
    } else if (dlo_parse_config(dlo_ops[i], on_gpu, text, &config)) {
      config.pinned = suits = true;
      if (pin->config.variant == NULL && !pin->or_heuristic) pin->config = config;
    }
  }
  return suits || (only == NULL && dlo_fail("\"%s\" is no config of any op", text));
}

dlo_pins *dlo_parse_pins(const char *text) {
  dlo_pins *pins = calloc(1, sizeof *pins + strlen(text) + 1);
  if (pins == NULL) return NULL;
  memcpy(pins->text, text, strlen(text) + 1);
  char *rest = pins->text;
  for (char *entry; (entry = strsep(&rest, ";")) != NULL;) {
    if (*trimmed(entry) == '\0' || add_entry(pins, entry)) continue;
    snprintf(pins->fault, sizeof pins->fault, "%s", dlo_failure());
  }
  memcpy(pins->text, text, strlen(text) + 1);
  return pins;
}
