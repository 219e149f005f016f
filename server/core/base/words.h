// Lists of names, written as one string with single spaces so that lists join by juxtaposition.
#pragma once

struct word {
    char text[48];
};

struct word_list {
    char text[400];
};

// The place of `word`, from 0, or -1.
int words_find(const char *words, const char *word);

// Empty past the end.
struct word words_at(const char *words, int index);

// The word that takes the fewest edits to reach from `word`.
struct word words_nearest(const char *words, const char *word);

// "a, b or c".
struct word_list words_as_choice(const char *words);
