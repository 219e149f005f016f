// A table of keys ties a JSON object to a struct. The functions here read, patch and write the
// struct by it, and schemas/make.py makes the JSON Schema, the manual's tables and Python's types
// from it. Rules between keys are code, beside each table. Safe on any thread.
#pragma once
#include "core/base/members.h"
#include "core/json/read.h"
#include "core/json/write.h"

struct key;

enum { KEY_MOST_NUMBERS = 4 };

struct key_output {
    struct json_writer *json;
    const char *except; // Words: keys to leave out. It may be NULL.
    void *context;      // For types that need more.
};

// Either function may be NULL, which leaves that to the table's own code.
struct key_type {
    const char *form; // As in struct key.
    bool (*read)(const struct key *key, const cJSON *value, void *member, struct error *err);
    void (*write)(const struct key *key, const void *member, const struct key_output *out);
    void (*finish)(void *member); // Frees what it holds.
    bool nests;                   // The member is the struct of the key's own `keys`.
};

enum key_flag {
    KEY_REQUIRED = 1 << 0,
    KEY_SPARSE = 1 << 1,      // It is not written while it has its default.
    KEY_NULL_RESETS = 1 << 2, // Null restores its default. Otherwise null is as if it were absent.
    KEY_ONE_FOR_ALL = 1 << 3, // One number may stand for the list.
    KEY_RISING = 1 << 4,      // The least, then the most.
    KEY_HIGH_LIMITS = 1 << 5, // More than `high` is ERROR_LIMIT_EXCEEDED.
    KEY_CLIENT = 1 << 6,      // Clients handle it, and it is unknown on the wire.
    KEY_UNPUBLISHED = 1 << 7, // Nobody writes it by hand.
    KEY_BY_RULE = 1 << 8,     // The table's own code reads it.
};

enum scalar {
    SCALAR_NONE,
    SCALAR_TEXT,
    SCALAR_BOOL,
    SCALAR_INT,
    SCALAR_UINT32,
    SCALAR_UINT64,
    SCALAR_FLOAT,
    SCALAR_DOUBLE
};

struct key {
    const char *name; // NULL for a part: another table, whose keys lie in the same JSON object.
    const struct key_type *type; // NULL if the table's own code reads and writes it.
    size_t offset, size;
    enum scalar scalar;  // What the member is, or is an array of.
    double low, high;    // The range. For a choice or a bool, `low` is what the first is stored as.
    int most;            // Entries in a list.
    const char *choices; // Words.
    const struct keys *keys; // Of the object that it takes.
    double initial[3];       // The default, as it is stored, unless that is the table's.
    unsigned flags;          // enum key_flag.

    // The values that users give, where they are not those of its type; see schemas/tables.py.
    const char *form;
    const char *fallback; // The default in words, where the stored one would not say it.
    const char *doc;      // Markdown. Links are relative to docs/.
};

struct keys {
    const char *name;
    const struct key *rows; // In the order in which they are written.
    size_t count;
    size_t size; // Of the struct.
    const void
        *defaults;  // Zero unless given. For those that lower layers need, or rows cannot say.
    unsigned flags; // Of every row.
};

// NOLINTBEGIN(bugprone-macro-parentheses): `key` is being declared, and `tag` names a type.
#define KEYS_EACH(keys, key) \
    for (const struct key *key = (keys)->rows; key < (keys)->rows + (keys)->count; key++)

#define KEYS(name_, tag, rows_) \
    .name = (name_), .rows = (rows_), .count = COUNT_OF(rows_), .size = sizeof(struct tag)

// These begin a row, after its name. The member is of `struct tag`.
// clang-format off
#define KEY_AT(tag, member, type_)                                                           \
    .type = (type_), .offset = offsetof(struct tag, member),                                 \
    .size = MEMBER_SIZE(struct tag, member),                                                 \
    .scalar = _Generic(((struct tag *)NULL)->member,                                         \
        bool: SCALAR_BOOL, int: SCALAR_INT, uint32_t: SCALAR_UINT32, uint64_t: SCALAR_UINT64, \
        float: SCALAR_FLOAT, float *: SCALAR_FLOAT, double: SCALAR_DOUBLE,                   \
        double *: SCALAR_DOUBLE, struct vec3: SCALAR_DOUBLE, char *: SCALAR_TEXT,            \
        default: SCALAR_NONE)
// clang-format on
#define KEY_RANGE(low_, high_) .low = (low_), .high = (high_)
#define KEY_BOOL(tag, member) KEY_AT(tag, member, &key_bool)
#define KEY_NUMBER(tag, member, low, high) KEY_AT(tag, member, &key_number), KEY_RANGE(low, high)
#define KEY_CHOICE(tag, member, words) KEY_AT(tag, member, &key_choice), .choices = (words)
#define KEY_CHOICES(tag, member, words) KEY_AT(tag, member, &key_choices), .choices = (words)
#define KEY_STRUCT(tag, member, table) KEY_AT(tag, member, &key_struct), .keys = &(table)

// Whole rows: a part that fills a member, and one that fills the same struct.
#define KEY_PART(tag, member, table) KEY_AT(tag, member, &key_part), .keys = &(table)
#define KEY_WITH(table) .type = &key_part, .keys = &(table)
// NOLINTEND(bugprone-macro-parentheses)

extern const struct key_type key_bool;
extern const struct key_type key_number;  // Or as many as the member holds. Whole, if that is.
extern const struct key_type key_choice;  // Written as null if it is none of them.
extern const struct key_type key_choices; // A list of them, as a bit for each.
extern const struct key_type key_name;    // A `const char *` into the tree.
extern const struct key_type key_text;    // A name that is copied. Empty is written as null.
extern const struct key_type key_struct, key_part;

// Gives a zeroed struct its defaults.
void keys_default(const struct keys *keys, void *out);

// Those that only clients read count too.
bool keys_have(const struct keys *keys, const char *name);

// Checks that this is an object with the required keys, and no others than the table's and the
// words in `others`.
bool keys_check(const struct keys *keys, const char *others, const cJSON *json, struct error *err);

// Lays the table's keys over `out`, and passes by any others.
bool keys_read(const struct keys *keys, const cJSON *json, void *out, struct error *err);

// keys_check, then keys_read.
bool keys_parse(const struct keys *keys, const cJSON *json, void *out, struct error *err);

// Adds the members that `json` changes to `changed`. To patch a struct, read into a default one
// and copy those.
void keys_changed(const struct keys *keys, const cJSON *json, struct members *changed);

// One key of a table, for values that come as arrays of numbers rather than as JSON.
struct key_column {
    const struct keys *keys; // The table, or the part of it, that has the key.
    const struct key *key;
    size_t offset; // Of its member, in the whole struct.
};

// False unless the table or a part of it has such a key, and it is numbers, a bool or a choice.
bool keys_find_column(const struct keys *keys, const char *name, struct key_column *column);

// Reads key_count values as keys_read would read their JSON. A bool is 0 or 1, a choice is its
// place among the choices, and NaN in the first is null, which a column takes only if it resets.
bool key_column_read(const struct key_column *column, const double *values, void *out,
                     struct error *err);

// The first writes into an object that is open.
void keys_write(const struct keys *keys, const void *in, const struct key_output *out);
void keys_write_object(const struct keys *keys, const char *name, const void *in,
                       const struct key_output *out);

// For types: how many numbers a member holds, and one of them.
int key_count(const struct key *key);
double key_load(const struct key *key, const void *member, int index);
void key_store(const struct key *key, void *member, int index, double value);
