#include <expat.h>
#include <stdio.h>

#include "program.h"

static char document[4 << 20];
static int size;
static uint32_t sum;

void prepare(void) {
  size = sprintf(document, "<shop xmlns:p='urn:prices'>\n");
  while (size + 256 < (int)sizeof document) {
    const char* words[5];
    for (int i = 0; i < 5; ++i) words[i] = any_word();
    size += sprintf(document + size,
                    " <item id='%d' kind=\"%s\"><%s>%s &amp; %s caf\xc3\xa9</%s><p:net>%u</p:net><!-- %s --></item>\n",
                    size, words[0], words[1], words[2], words[3], words[1], next_random() % 10000, words[4]);
  }
  size += sprintf(document + size, "</shop>");
}

static void on_element(void*, const char* name, const char** attributes) {
  sum = sum * 31 + (uint8_t)name[0];
  for (; *attributes; ++attributes) sum += (uint8_t)**attributes;
}

static void on_text(void*, const char* text, int length) { sum += length * (uint8_t)text[0]; }

uint32_t run(void) {
  sum = 0;
  XML_Parser parser = XML_ParserCreateNS(NULL, '|');
  XML_SetHashSalt(parser, 1);
  XML_SetStartElementHandler(parser, on_element);
  XML_SetCharacterDataHandler(parser, on_text);
  require(XML_Parse(parser, document, size, XML_TRUE) == XML_STATUS_OK);
  XML_ParserFree(parser);
  return sum;
}
