// Guesses what a session's next picture will cost from what its last ones did.
#pragma once

enum { COST_CLASSES = 16 };

// Zero is a session with no history.
struct cost_model {
    // For each power of four in size, the last one measured.
    struct {
        double pixels, seconds;
    } classes[COST_CLASSES];
};

double cost_estimate(const struct cost_model *model, double pixels);
void cost_record(struct cost_model *model, double pixels, double seconds);
