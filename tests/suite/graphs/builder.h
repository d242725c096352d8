/* A graph under construction: what moves use to add nodes and to find operands. */
#ifndef GRAPHS_BUILDER_H
#define GRAPHS_BUILDER_H

#include "suite/graphs/graph.h"

typedef struct builder {
    graph *graph;
    rng rngs[ASPECT_COUNT];
    int64_t max_size;
    int names;
    int source;     /* of the current move */
    fr_dtype dtype; /* of most inputs */
    texture texture;
} builder;

static const axis unit_axis = {1, 0};

static inline node *node_at(builder *b, int index) {
    return &b->graph->nodes[index];
}

/* Choices of structure. */
static inline bool chance(builder *b, int percent) {
    return rng_chance(&b->rngs[STRUCTURE], percent);
}

static inline int below(builder *b, int count) {
    return rng_below(&b->rngs[STRUCTURE], count);
}

#define PICK(b, array) RNG_PICK(&(b)->rngs[STRUCTURE], array)

/* ---- Axes and forms ---- */

axis named_axis(builder *b, int64_t length);

/* An awkward length, short enough to go with `others` elements. */
axis random_axis(builder *b, int64_t others);
form random_form(builder *b, int rank, int64_t others);

int64_t size_of(const form *f);
void insert_axis(form *f, int at, axis a);
void remove_axis(form *f, int at);

/* A copy of `count` integers that lasts as long as the graph. */
fr_ints kept_ints(const int64_t *data, int count);
fr_ints lengths_of(const form *f);
void shuffle(builder *b, int64_t *order, int count);

/* ---- Nodes. A function that takes NO_NODE, or whose op refuses the dtypes, gives NO_NODE. ---- */

int add_step(builder *b, step s, form f, const int *operands, int count);

#define ADD_STEP(b, s, f, ...)                                                                     \
    add_step(b, s, f, (const int[]){__VA_ARGS__}, LENGTH(((const int[]){__VA_ARGS__})))

int add_weak(builder *b, number value, fr_dtype dtype);
int add_scalar(builder *b, fr_dtype beside);
int add_given(builder *b, form f, tensor value);
int add_dense_input(builder *b, form f, fr_dtype dtype);

/* An input, perhaps as a transposed or sliced view of another. */
int add_input(builder *b, form f, fr_dtype dtype);

/* Valid indices into an axis of `length`, none of which reaches its last `reserved` elements. */
int add_indices(builder *b, form f, int64_t length, int64_t reserved);

int permute(builder *b, int source, const int64_t *order);
int reshape(builder *b, int source, form f);
int broadcast(builder *b, int source, form f);
int cast(builder *b, int source, fr_dtype dtype);

fr_dtype random_dtype(builder *b, fr_dtype likely);

/* Usually a recent node; never a weak scalar. */
int pick_node(builder *b);

/* A node, old or new, that broadcasts to `f`; and one that has just that form. */
int operand_for(builder *b, form f, fr_dtype likely);
int operand_of(builder *b, form f, fr_dtype likely);

/* ---- Moves. Each builds on `source`, and gives its last node. ---- */

typedef int move(builder *b, int source);

move unary_move, binary_move, where_move, cast_move, source_move, reduce_move, product_move;
move permute_move, reshape_move, broadcast_move, slice_move, strided_move, update_move;
move rotation_move, concatenate_move, pad_move, copy_move, take_move, gather_move;

#endif
