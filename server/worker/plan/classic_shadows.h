// Chooses the part of a classic light's shadow map that a view can read, and how finely to draw it.
#pragma once
#include "worker/plan/classic_view.h"

enum { CLASSIC_MAP_SIDE = 2048 }; // The most that is drawn, across or down.

// For light `number` of the direct pass, whose uniforms it sets: the map's camera, and the list of
// what it sees. False if nothing in view can be in shadow.
bool classic_shadow_plan(struct classic_view *classic, int number, struct camera *camera,
                         struct draw_list *list);
