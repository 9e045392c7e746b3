// Prints any bytes to standard output so that they stay text. Bytes that are not UTF-8 become "?".
#ifndef TOOLS_CLI_ESCAPE_H_
#define TOOLS_CLI_ESCAPE_H_

// Control characters become "?" too.
void cli_print_for_terminal(const char *text);

// A quoted field. An apostrophe goes before what a spreadsheet would take for a formula.
void cli_print_for_csv(const char *text);

// For the content of an element.
void cli_print_for_html(const char *text);

// A string, with its quotes.
void cli_print_for_json(const char *text);

#endif  // TOOLS_CLI_ESCAPE_H_
