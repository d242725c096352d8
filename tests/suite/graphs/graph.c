/* Grows a graph move by move, then decides what is evaluated when. */
#include "suite/graphs/builder.h"

#include <stdio.h>

enum { NODES_IN_A_MOVE = 48 }; /* at most */

static const struct {
    move *make;
    int weight;
    bool elementwise;
} moves[] = {
    {unary_move, 12, true},    {binary_move, 26, true},      {where_move, 4, true},
    {cast_move, 5, true},      {source_move, 4, true},       {reduce_move, 12, false},
    {product_move, 9, false},  {permute_move, 6, false},     {reshape_move, 7, false},
    {slice_move, 7, false},    {broadcast_move, 3, false},   {strided_move, 2, false},
    {update_move, 6, false},   {concatenate_move, 3, false}, {pad_move, 2, false},
    {copy_move, 2, false},     {take_move, 3, false},        {gather_move, 2, false},
    {rotation_move, 2, false},
};

/* Each move draws afresh, so that one which goes differently does not disturb the rest. */
static void start_move(builder *b, const recipe *r, int index) {
    for (int i = 0; i < ASPECT_COUNT; i++) {
        rng mixer = {r->seeds[i] + (uint64_t)index * 0x2545f4914f6cdd1d};
        b->rngs[i].state = rng_bits(&mixer);
    }
}

/* A graph leaves out some kinds of move, so that the others meet more often. */
static void pick_weights(builder *b, int *weights) {
    bool maps_only = chance(b, 12), narrow = chance(b, 35);
    for (int i = 0; i < LENGTH(moves); i++) {
        bool left_out = moves[i].make != binary_move && chance(b, narrow ? 75 : 40);
        int weight = narrow ? 1 : moves[i].weight;
        weights[i] = left_out || (maps_only && !moves[i].elementwise) ? 0 : weight;
    }
}

static move *pick_move(builder *b, const int *weights) {
    int total = 0, i = 0;
    for (int k = 0; k < LENGTH(moves); k++) total += weights[k];
    for (int drawn = below(b, total); drawn >= weights[i]; i++) drawn -= weights[i];
    return moves[i].make;
}

static void schedule(builder *b) {
    graph *g = b->graph;
    bool staged = chance(b, 25), two_streams = chance(b, 10), second = false, holds = chance(b, 50);
    g->async = chance(b, 25);
    g->fused = chance(b, 95);
    for (int i = 0; i < g->count; i++) {
        node *n = &g->nodes[i];
        if (two_streams && chance(b, 25)) second = !second;
        n->second_stream = second;
        if (n->value.weak) continue;
        bool computed = n->origin == COMPUTED;
        n->early |= staged && computed && chance(b, 15);
        n->output = computed && (i == g->count - 1 || chance(b, n->readers ? 6 : 80));
        n->held = rng_chance(&b->rngs[HANDLES], computed ? 15 * holds : 40);
    }
}

graph *generate_graph(const recipe *r) {
    static const fr_dtype favourites[] = {FR_FLOAT32, FR_FLOAT32, FR_BFLOAT16, FR_FLOAT16};
    static const int ranks[] = {0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 6, 16};
    static const int lengths[] = {2, 3, 4, 5, 6, 8, 8, 10, 12, 16, 24, MAX_MOVES};
    builder b = {.graph = scratch(sizeof(graph)), .max_size = r->max_size};
    start_move(&b, r, -1);
    b.dtype = chance(&b, 45) ? PICK(&b, favourites) : (fr_dtype)below(&b, FR_DTYPE_COUNT);
    b.texture = (texture)(below(&b, 5) / 2);
    int weights[LENGTH(moves)], move_count = PICK(&b, lengths), rank = PICK(&b, ranks);
    if (r->max_size > 50000 && move_count > 8) move_count = 8;
    pick_weights(&b, weights);
    add_dense_input(&b, random_form(&b, rank, 1), b.dtype);

    for (int i = 0; i < move_count && b.graph->count + NODES_IN_A_MOVE <= MAX_NODES; i++) {
        if (r->skipped_moves >> i & 1) continue;
        start_move(&b, r, i);
        move *make = pick_move(&b, weights);
        b.source = pick_node(&b);
        make(&b, b.source);
    }
    start_move(&b, r, MAX_MOVES);
    schedule(&b);
    return b.graph;
}

static const char *origin_text(const node *n) {
    const char *text = n->origin == COMPUTED ? step_text(&n->step) : "input";
    if (n->value.weak) return formatted("weak %Lg", creall(n->value.values[0]));
    if (n->origin == LOADED) return "lazy load";
    if (n->origin == SAME_HANDLE) return formatted("the handle of %%%d", n->twin);
    if (n->origin == SAME_BUFFER) return formatted("the buffer of %%%d", n->twin);
    for (int i = 0; i < n->operand_count; i++) text = formatted("%s %%%d", text, n->operands[i]);
    return text;
}

void print_graph(const graph *g) {
    printf("%s%s graph:\n", g->fused ? "fused" : "unfused", g->async ? ", asynchronous" : "");
    for (const node *n = g->nodes; n < g->nodes + g->count; n++)
        printf("  %%%d %s%s = %s%s%s%s%s%s\n", (int)(n - g->nodes), fr_dtype_name(n->value.dtype),
               ints_text(lengths_of(&n->form)), origin_text(n),
               n->second_stream ? " (second stream)" : "", n->early ? " (early)" : "",
               n->anchor ? " (anchor)" : "", n->output ? " (output)" : "",
               n->held ? " (held)" : "");
}
