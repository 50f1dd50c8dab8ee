// The page's script and style, which cmake/page.cmake bundles from web/. Both are terminated.
#pragma once

extern const unsigned char page_script[], page_style[];

// The words of the program's string literals, in lower case and separated by spaces.
extern const char own_words[];
