#include <stdlib.h>
#include <string.h>

#include "matchwright.h"

// The text is valid, so its separators say nothing and can be skipped like spaces.
static const char *next_token(const char *at) {
    return at + strspn(at, " \t\r\n,:");
}

static const char *past_text(const char *at) {
    for (at++; *at && *at != '"'; at++) {
        if (*at == '\\' && at[1]) at++;
    }
    return *at ? at + 1 : at;
}

// The token after a whole value.
static const char *past_value(const char *at) {
    int depth = 0;
    do {
        if (*at == '"') {
            at = past_text(at);
        } else if (*at == '{' || *at == '[') {
            depth++, at++;
        } else if (*at == '}' || *at == ']') {
            depth--, at++;
        } else {
            at += strcspn(at, " \t\r\n,:]}");
        }
        at = next_token(at);
    } while (depth > 0 && *at);
    return at;
}

mw_json mw_json_get(mw_json object, const char *name) {
    if (!object || *object != '{') return NULL;
    for (const char *key = next_token(object + 1); *key == '"'; key = past_value(past_value(key))) {
        if (strcmp(mw_json_text(key, ""), name) == 0) return past_value(key);
    }
    return NULL;
}

mw_json mw_json_at(mw_json array, size_t index) {
    if (!array || *array != '[') return NULL;
    for (const char *item = next_token(array + 1); *item && *item != ']'; item = past_value(item)) {
        if (index-- == 0) return item;
    }
    return NULL;
}

double mw_json_number(mw_json value, double fallback) {
    return value && (*value == '-' || (*value >= '0' && *value <= '9')) ? strtod(value, NULL) : fallback;
}

bool mw_json_bool(mw_json value, bool fallback) {
    return value && (*value == 't' || *value == 'f') ? *value == 't' : fallback;
}

const char *mw_json_text(mw_json value, const char *fallback) {
    if (!value || *value != '"') return fallback;
    const char *end = past_text(value) - 1;
    char *text = mw_scratch((size_t)(end - value) + 1, 1), *out = text;
    for (const char *at = value + 1; at < end; at++) {
        if (*at != '\\') {
            *out++ = *at;
        } else if (*++at == 'u' && end - at > 4) {
            // The server writes \u only for control characters, which take one byte.
            *out++ = (char)strtol((char[]){at[1], at[2], at[3], at[4], 0}, NULL, 16);
            at += 4;
        } else {
            static const char letters[] = "bfnrt";
            const char *letter = strchr(letters, *at);
            *out++ = letter ? "\b\f\n\r\t"[letter - letters] : *at;
        }
    }
    return text;
}
