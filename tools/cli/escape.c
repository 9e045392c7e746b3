#include "tools/cli/escape.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

// Returns the length of the character at `text` and sets its code, or returns 0 if it is not UTF-8.
static int decode(const unsigned char *text, unsigned *code) {
  static const unsigned least_code[] = {0, 0, 0x80, 0x800, 0x10000};
  *code = text[0];
  if (*code < 0x80) return 1;
  const int length = __builtin_clz(~(*code << 24));
  if (length < 2 || length > 4) return 0;
  *code &= 0x7fU >> length;
  for (int i = 1; i < length; ++i) {
    if (text[i] >> 6 != 2) return 0;
    *code = *code << 6 | (text[i] & 0x3fU);
  }
  const bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
  return *code >= least_code[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

static bool is_control(unsigned code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }

// `escape` prints a character that needs it, and says whether it did.
static void print(const char *text, bool (*escape)(unsigned code)) {
  while (*text != '\0') {
    unsigned code = 0;
    const int length = decode((const unsigned char *)text, &code);
    if (length == 0) {
      putchar('?');
    } else if (!escape(code)) {
      fwrite(text, 1, (size_t)length, stdout);
    }
    text += length > 0 ? length : 1;
  }
}

static bool escape_for_terminal(unsigned code) {
  if (is_control(code)) putchar('?');
  return is_control(code);
}

static bool escape_for_csv(unsigned code) {
  if (code == '"') fputs("\"\"", stdout);
  return code == '"' || (code != '\n' && code != '\t' && escape_for_terminal(code));
}

static bool escape_for_json(unsigned code) {
  const bool special = code == '"' || code == '\\';
  if (special) printf("\\%c", (int)code);
  if (is_control(code)) printf("\\u%04x", code);
  return special || is_control(code);
}

static bool escape_for_html(unsigned code) {
  const bool special = code < 0x80 && strchr("<>&\"'", (int)code) != NULL;
  if (special) printf("&#%u;", code);
  return special || escape_for_terminal(code);
}

void cli_print_for_html(const char *text) { print(text, escape_for_html); }

void cli_print_for_terminal(const char *text) { print(text, escape_for_terminal); }

void cli_print_for_csv(const char *text) {
  const bool formula = strspn(text + strspn(text, " \t\n"), "=+-@") > 0;
  fputs(formula ? "\"'" : "\"", stdout);
  print(text, escape_for_csv);
  putchar('"');
}

void cli_print_for_json(const char *text) {
  putchar('"');
  print(text, escape_for_json);
  putchar('"');
}
