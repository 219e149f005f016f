#include "core/base/words.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "core/base/memory.h"

enum { LONGEST = sizeof(struct word) - 1 };

static const char *next_word(const char *words)
{
    words += strcspn(words, " ");
    return *words ? words + 1 : words;
}

int words_find(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (int index = 0; *words; index++, words = next_word(words)) {
        if (words[0] == word[0] && strcspn(words, " ") == length &&
            memcmp(words, word, length) == 0) {
            return index;
        }
    }
    return -1;
}

struct word words_at(const char *words, int index)
{
    for (; index > 0; index--) {
        words = next_word(words);
    }
    struct word word = {0};
    memcpy(word.text, words, MIN(strcspn(words, " "), (size_t)LONGEST));
    return word;
}

// Levenshtein's distance, ignoring case. A word that begins the other counts as close.
static int edit_distance(const char *known, const char *given)
{
    int known_length = (int)strlen(known), given_length = (int)strnlen(given, LONGEST);
    int row[LONGEST + 1];
    for (int j = 0; j <= LONGEST; j++) {
        row[j] = j;
    }
    for (int i = 0; i < known_length; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= given_length; j++) {
            int replaced = diagonal + (tolower(known[i]) != tolower((unsigned char)given[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    int shared = MIN(known_length, given_length);
    if (shared >= 3 && strncasecmp(known, given, (size_t)shared) == 0) {
        return MIN(row[given_length], 2);
    }
    return row[given_length];
}

struct word words_nearest(const char *words, const char *word)
{
    struct word nearest = {0};
    int least = INT_MAX;
    for (; *words; words = next_word(words)) {
        struct word known = words_at(words, 0);
        int distance = edit_distance(known.text, word);
        if (distance < least) {
            least = distance;
            nearest = known;
        }
    }
    return nearest;
}

struct word_list words_as_choice(const char *words)
{
    struct word_list list = {0};
    for (size_t used = 0; *words && used < sizeof list.text; words = next_word(words)) {
        const char *joint = used == 0 ? "" : *next_word(words) ? ", " : " or ";
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%s", joint,
                                 words_at(words, 0).text);
    }
    return list;
}
