#pragma once

/// Stands in for printf in Verilator's own code, and keeps the text for an error message.
int ferry_note(const char* format, ...) __attribute__((format(printf, 1, 2)));
