#include "daemon/unrealcv/command.h"

#include <fnmatch.h>
#include <string.h>

#include "core/base/text.h"
#include "core/base/words.h"

#define DIGITS "0123456789"

const struct ucv_template ucv_templates[] = {
#define X(form, handler, variant, help) {form, help},
#include "daemon/unrealcv/commands.def"
};
const size_t ucv_template_count = COUNT_OF(ucv_templates);

static const char unreal_verbs[] = "vrun vcmd vbp vexec DisableAllScreenMessages";

static const char unreal_paths[] =
    "/persistent_level/* /action/game/level /action/keyboard /action/input/* /action/eyes_distance "
    "/action/tick* /screenshot /pak/* /captureactor/* /objects/spawn_from_path* /cameras_CID "
    "/cameras_legacy /scene/occupancy* /object/*/label /object/*/material /object/*/bones "
    "/camera/*/optical_flow /camera/*/lit_source /camera/*/reflection /camera/*/illumination "
    "/camera/*/exposure_* /camera/*/auto_* /camera/*/physical_exposure /camera/*/motion_blur "
    "/camera/*/focal /camera/*/cine* /camera/*/panoramic* /camera/*/use_fast_capture "
    "/camera/*_shared";

static const char *past_sign(const char *text)
{
    return text + (*text == '+' || *text == '-');
}

// UnrealCV's form, and an exponent besides, since Python writes small numbers with one.
static bool is_float(const char *text)
{
    text = past_sign(text);
    size_t digits = strspn(text, DIGITS);
    if (text[digits] == '.') {
        text += digits + 1;
        digits = strspn(text, DIGITS);
    }
    text += digits;
    if (digits > 0 && (*text == 'e' || *text == 'E')) {
        text = past_sign(text + 1);
        digits = strspn(text, DIGITS);
        text += digits;
    }
    return digits > 0 && *text == '\0';
}

// `kind` is the first letter in the placeholder.
static bool take_value(struct ucv_command *command, char kind, const char *start, size_t size)
{
    // Each value is kept where it lies in the text, and what follows it is never part of another.
    char *value = memcpy(command->storage + (start - command->text), start, size);
    value[size] = '\0';
    if (kind == 's') {
        command->words[command->word_count++] = value;
        return true;
    }
    command->numbers[command->number_count++] = strtod(value, NULL);
    return kind == 'u' ? strspn(value, DIGITS) == size : is_float(value);
}

static bool match(const char *form, struct ucv_command *command)
{
    const char *text = command->text;
    command->word_count = command->number_count = 0;
    command->words[0] = command->words[1] = NULL;
    while (*form) {
        if (*form != '[') {
            if (*form++ != *text++) {
                return false;
            }
            continue;
        }
        // A placeholder takes its word up to what the template has after it there.
        const char *ending = strchr(form, ']') + 1;
        size_t word = strcspn(text, " "), left = strcspn(ending, " ");
        if (word == 0 || word < left || !take_value(command, form[1], text, word - left)) {
            return false;
        }
        text += word - left;
        form = ending;
    }
    return text[strspn(text, " ")] == '\0';
}

static bool needs_unreal(struct ucv_command *command)
{
    char *rest = memcpy(command->storage, command->text, strlen(command->text) + 1);
    const char *verb = strsep(&rest, " "), *path = strsep(&rest, " ");
    struct word pattern;
    for (int i = 0; path && (pattern = words_at(unreal_paths, i)).text[0]; i++) {
        if (fnmatch(pattern.text, path, 0) == 0) {
            return true;
        }
    }
    return words_find(unreal_verbs, verb) >= 0;
}

enum ucv_match ucv_command_parse(struct bytes bytes, struct ucv_command *command)
{
    size_t size = MIN(bytes.size, (size_t)UCV_COMMAND_BYTES);
    for (size_t i = 0; i < size; i++) {
        command->text[i] = (char)(bytes.data[i] ? bytes.data[i] : '?');
    }
    command->text[size] = '\0';
    text_make_printable(command->text);
    if (bytes.size > size) {
        return UCV_TOO_LONG;
    }
    bool is_text = size > 0 && memcmp(command->text, bytes.data, size) == 0;
    for (command->row = 0; is_text && command->row < ucv_template_count; command->row++) {
        if (match(ucv_templates[command->row].text, command)) {
            return UCV_MATCHED;
        }
    }
    return is_text && needs_unreal(command) ? UCV_UNREAL_ONLY : UCV_UNKNOWN;
}
