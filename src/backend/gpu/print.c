/* The printer. A source is, in order: the dialect's prelude, the scalar bodies, the variant as
 * #defines, text/access.cl, the kernel's program as a few small functions, and the skeleton that
 * calls them. Those functions take the pass and the stage as constants, and are inlined.
 *
 * Value i is named v<i>. It lives in the struct `row` if it has one value a row, in the struct
 * `packet` if it must outlast the function that computes it, and otherwise in a local. */
#include "backend/gpu/print.h"

#include "backend/gpu/text.h"
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct printer {
    FILE *out;
    const kernel *k;
    const variant *v;
    bool kept[KERNEL_MAX_INSTRUCTIONS]; /* in the packet */
} printer;

/* A short expression. Returning it by value lets calls nest in one fprintf. */
typedef struct phrase {
    char text[160];
} phrase;

#define PHRASE(...) format_phrase(__VA_ARGS__).text
#define PRINT(...) fprintf(p->out, __VA_ARGS__)

static FR_PRINTF(1) phrase format_phrase(const char *format, ...) {
    phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

const char *entry_name(const kernel *k) {
    static const char *const names[] = {"ferrule_map", "ferrule_row", "ferrule_column",
                                        "ferrule_gemv"};
    return names[k->skeleton];
}

size_t argument_bytes(const kernel *k, const variant *v) {
    size_t words = k->access_count + k->scalar_count + 4 * k->bounds_count;
    size_t indices = (k->access_count + 2) * k->rank + 5;
    return round_up(8 * words + (v->wide ? 8 * indices : 4 * indices + 8 * k->rank), 8);
}

/* ---- Values ---- */

static const char *type_of(const printer *p, int value) {
    return dtypes[p->k->instructions[value].type].suffix;
}

static fr_dtype dtype_at(const printer *p, const instruction *in) {
    return p->k->accesses[in->slot].dtype;
}

/* Whether a load is read a packet at a time, ahead of its use. */
static bool is_fetched(const printer *p, int value) {
    const instruction *in = &p->k->instructions[value];
    return in->op == INSTR_LOAD && in->per_point && p->v->times[value].stage != STAGE_POINT;
}

static bool is_stored_as_integer(fr_dtype dtype) {
    return !dtype_is_inexact(dtype) || dtype_is_half(dtype);
}

static phrase decoded(fr_dtype dtype, const char *bits) {
    const char *name = dtypes[dtype].suffix;
    if (is_stored_as_integer(dtype)) return format_phrase("widen_%s((%s)%s)", name, name, bits);
    return format_phrase("%s_from_bits(%s)", name, bits);
}

static phrase encoded(fr_dtype dtype, const char *value) {
    return format_phrase("%s_%s(%s)", is_stored_as_integer(dtype) ? "pack" : "bits_of",
                         dtypes[dtype].suffix, value);
}

/* A value as seen from point `i` of packet `p` in row `r`. An absent one is 0. */
static phrase value_of(const printer *p, int value) {
    if (value == NO_VALUE) return format_phrase("0");
    const instruction *in = &p->k->instructions[value];
    if (!in->per_point) return format_phrase("r->v%d", value);
    if (is_fetched(p, value))
        return decoded(dtype_at(p, in), PHRASE("get_element(&p->v%d, %d, i)", value, in->slot));
    if (p->v->times[value].stage == STAGE_GATHERED) return format_phrase("p->v%d[0]", value);
    return format_phrase(p->kept[value] ? "p->v%d[i]" : "v%d", value);
}

static void find_kept_values(printer *p) {
    for (int i = 0; i < p->k->instruction_count; i++) {
        const instruction *in = &p->k->instructions[i];
        p->kept[i] = p->v->times[i].stage != STAGE_POINT || in->op == INSTR_STORE;
        for (int j = 0; j < 3; j++) {
            int arg = in->args[j];
            if (arg == NO_VALUE) continue;
            p->kept[arg] |= in->op == INSTR_REDUCE || p->v->times[arg].pass != p->v->times[i].pass;
        }
    }
}

static bool finds_position(const instruction *in) {
    return in->code == REDUCE_ARGMAX || in->code == REDUCE_ARGMIN;
}

static int dot_number(const kernel *k, int value) {
    int number = 0;
    for (int i = 0; i < value; i++) number += k->instructions[i].op == INSTR_DOT;
    return number;
}

static void print_load(const printer *p, const instruction *in, const char *at) {
    phrase bits =
        format_phrase("read_point(c, %d, %s, %s)", in->slot, at, value_of(p, in->args[0]).text);
    if (p->v->modes[in->slot] == MODE_TILED)
        bits = format_phrase("read_tile(c, %d, p->s, i)", in->slot);
    PRINT("%s", decoded(dtype_at(p, in), bits.text).text);
}

/* A doubtful quotient must not become an index, which would report a fault. */
static bool takes_short_cut(const printer *p, const instruction *in) {
    return in->op == INSTR_APPLY && in->code == FN_DIVIDE && in->type == FR_FLOAT32 &&
           in->per_point && p->k->skeleton == SKELETON_ROW &&
           !p->k->instructions[in->args[1]].per_point && p->v->large && p->k->bounds_count == 0;
}

static void print_call(const printer *p, const instruction *in) {
    if (takes_short_cut(p, in)) {
        PRINT("divide_by_shared(%s, %s, care, doubt)", value_of(p, in->args[0]).text,
              value_of(p, in->args[1]).text);
        return;
    }
    const function_facts *f = &functions[in->code];
    PRINT("%s_%s(", f->name, type_of(p, in->args[f->operands - 1]));
    for (int j = 0; j < f->operands; j++)
        PRINT("%s%s", j ? ", " : "", value_of(p, in->args[j]).text);
    PRINT(")");
}

static void print_expression(const printer *p, int value) {
    const instruction *in = &p->k->instructions[value];
    const char *at = in->per_point ? "point_of(c, p->s, i)" : "at";
    phrase first = value_of(p, in->args[0]);
    switch ((opcode)in->op) {
    case INSTR_LOAD: print_load(p, in, at); break;
    case INSTR_POSITION:
        PRINT("c->a->offsets[%d] + element_at(c, %d, %s)", in->slot, in->slot, at);
        break;
    case INSTR_SCALAR:
        PRINT("%s", decoded(in->type, PHRASE("c->a->scalars[%d]", in->slot)).text);
        break;
    case INSTR_APPLY: print_call(p, in); break;
    case INSTR_CAST:
        PRINT("cast_%s_to_%s(%s)", type_of(p, in->args[0]), type_of(p, value), first.text);
        break;
    case INSTR_NARROW: PRINT("narrow_%s(%s)", dtypes[in->code].suffix, first.text); break;
    case INSTR_OFFSET:
        PRINT("checked_offset(c, %d, %s, %s) + %s", in->slot, first.text,
              in->per_point ? "has_point(p->s, i)" : "true", value_of(p, in->args[1]).text);
        break;
    case INSTR_REDUCE: PRINT(finds_position(in) ? "t->at%d" : "t->v%d", value); break;
    case INSTR_DOT: PRINT("t->dots[%d]", dot_number(p->k, value)); break;
    case INSTR_STORE: PRINT("%s", encoded(dtype_at(p, in), first.text).text); break;
    }
}

static void print_statement(const printer *p, int value) {
    const instruction *in = &p->k->instructions[value];
    if (is_fetched(p, value)) {
        PRINT("        read_packet(c, %d, &p->v%d, p->s, %s);\n", in->slot, value,
              value_of(p, in->args[0]).text);
        return;
    }
    if (in->op == INSTR_STORE && in->per_point && dtype_at(p, in) == FR_BFLOAT16) {
        PRINT("        put_bf16(&p->v%d, %d, i, %s);\n", value, in->slot,
              value_of(p, in->args[0]).text);
        return;
    }
    if (in->op != INSTR_STORE) {
        bool is_local = in->per_point && !p->kept[value];
        PRINT("        %s %s = ", is_local ? type_of(p, value) : "", value_of(p, value).text);
    } else if (in->per_point) {
        PRINT("        put_element(&p->v%d, %d, i, ", value, in->slot);
    } else {
        PRINT("    write_point(c, %d, at, ", in->slot);
    }
    print_expression(p, value);
    PRINT(in->op == INSTR_STORE ? ");\n" : ";\n");
}

/* ---- Reductions ---- */

static const char *identity_of(const instruction *in, fr_dtype type) {
    static const char *const extremes[FR_DTYPE_COUNT][2] = {
        [FR_UINT32] = {"0", "0xffffffff"},
        [FR_UINT64] = {"0", "0xffffffffffffffff"},
        [FR_INT32] = {"-0x7fffffff - 1", "0x7fffffff"},
        [FR_INT64] = {"-0x7fffffffffffffff - 1", "0x7fffffffffffffff"},
        [FR_FLOAT32] = {"-ENDLESS", "ENDLESS"},
        [FR_FLOAT64] = {"-ENDLESS", "ENDLESS"},
        [FR_COMPLEX64] = {"make_c64(-ENDLESS, -ENDLESS)", "make_c64(ENDLESS, ENDLESS)"},
    };
    if (in->code == REDUCE_SUM) return type == FR_COMPLEX64 ? "make_c64(0, 0)" : "0";
    if (in->code == REDUCE_PROD) return type == FR_COMPLEX64 ? "make_c64(1, 0)" : "1";
    return extremes[type][in->code == REDUCE_MIN || in->code == REDUCE_ARGMIN];
}

/* Merges `x`, found at `position`, into the total of a reduction. */
static void print_merge(const printer *p, int value, const char *x, const char *position) {
    static const char *const names[] = {"add", "multiply", "maximum", "minimum"};
    const instruction *in = &p->k->instructions[value];
    const char *type = type_of(p, in->args[0]);
    PRINT("    if (pass == %d) {\n        %s x = %s, best = t->v%d;\n", in->pass - 1, type, x,
          value);
    if (finds_position(in)) {
        PRINT("        u32 at = %s;\n", position);
        PRINT("        bool wins = nan_equal_%s(x, best) ? at < t->at%d\n", type, value);
        PRINT("                    : is_nan_%s(x) | (x %c best);\n", type,
              in->code == REDUCE_ARGMAX ? '>' : '<');
        PRINT("        t->v%d = wins ? x : best;\n", value);
        PRINT("        t->at%d = wins ? at : t->at%d;\n", value, value);
    } else {
        bool is_quick = in->code == REDUCE_MAX && in->type == FR_FLOAT32;
        PRINT("        t->v%d = %s%s_%s(best, x);\n", value, is_quick ? "fold_" : "",
              names[in->code], type);
    }
    PRINT("    }\n");
}

typedef void reduction_printer(const printer *p, int value, const instruction *in);

static void print_total_field(const printer *p, int value, const instruction *in) {
    PRINT("    %s v%d;\n", type_of(p, in->args[0]), value);
}

static void print_position_field(const printer *p, int value, const instruction *in) {
    if (finds_position(in)) PRINT("    u32 at%d;\n", value);
}

static void print_identity(const printer *p, int value, const instruction *in) {
    PRINT("    t.v%d = %s;\n", value, identity_of(in, p->k->instructions[in->args[0]].type));
    if (finds_position(in)) PRINT("    t.at%d = 0xffffffff;\n", value);
}

static void print_accumulation(const printer *p, int value, const instruction *in) {
    print_merge(p, value, value_of(p, in->args[0]).text,
                "position_in_row(c, point_of(c, p->s, i))");
}

static void print_merge_of_other(const printer *p, int value, const instruction *in) {
    (void)in;
    print_merge(p, value, PHRASE("other.v%d", value), PHRASE("other.at%d", value));
}

static void print_shuffle_of(const printer *p, const instruction *in, const char *field) {
    PRINT("    if (pass == %d) other.%s = SHUFFLE(t->%s, step);\n", in->pass - 1, field, field);
}

static void print_shuffle(const printer *p, int value, const instruction *in) {
    if (p->k->instructions[in->args[0]].type == FR_COMPLEX64) {
        print_shuffle_of(p, in, PHRASE("v%d.re", value));
        print_shuffle_of(p, in, PHRASE("v%d.im", value));
    } else {
        print_shuffle_of(p, in, PHRASE("v%d", value));
    }
    if (finds_position(in)) print_shuffle_of(p, in, PHRASE("at%d", value));
}

static void print_reductions(const printer *p, const char *before, reduction_printer *print_one) {
    PRINT("%s", before);
    for (int i = 0; i < p->k->instruction_count; i++)
        if (p->k->instructions[i].op == INSTR_REDUCE) print_one(p, i, &p->k->instructions[i]);
}

static void print_totals(const printer *p) {
    print_reductions(p, "typedef struct totals {\n", print_total_field);
    print_reductions(p, "", print_position_field);
    PRINT("#if DOTS || !REDUCING_PASSES\n    f32 dots[DOTS + 1];\n#endif\n} totals;\n\n");
    print_reductions(p, "INLINE totals no_totals(void) {\n    totals t = {0};\n", print_identity);
    print_reductions(p,
                     "    return t;\n}\n\n"
                     "INLINE void accumulate(const context *c, totals *t, const row *r,\n"
                     "                       const packet *p, int i, int pass) {\n",
                     print_accumulation);
    print_reductions(p, "}\n\nINLINE void merge(totals *t, totals other, int pass) {\n",
                     print_merge_of_other);
    print_reductions(p,
                     "}\n\nINLINE totals shuffle_totals(const totals *t, i32 step, int pass) {\n"
                     "    totals other = *t;\n",
                     print_shuffle);
    PRINT("    return other;\n}\n\n");
}

/* ---- The program ---- */

static void print_structs(const printer *p) {
    const kernel *k = p->k;
    PRINT("typedef struct row {\n    u8 nothing;\n");
    for (int i = 0; i < k->instruction_count; i++)
        if (!k->instructions[i].per_point) PRINT("    %s v%d;\n", type_of(p, i), i);
    PRINT("} row;\n\ntypedef struct packet {\n    span s;\n");
    for (int i = 0; i < k->instruction_count; i++) {
        if (!k->instructions[i].per_point || !p->kept[i]) continue;
        if (is_fetched(p, i) || k->instructions[i].op == INSTR_STORE)
            PRINT("    elements v%d;\n", i);
        else
            PRINT("    %s v%d[WIDTH];\n", type_of(p, i), i);
    }
    PRINT("} packet;\n\n");
}

/* The statements that run at every point in one stage, pass by pass. */
static void print_stage(const printer *p, stage which) {
    for (int pass = 0; pass < p->k->passes; pass++) {
        PRINT("    if (pass == %d && stage == %d) {\n", pass, which);
        for (int i = 0; i < p->k->instruction_count; i++) {
            const instruction *in = &p->k->instructions[i];
            if (in->per_point && in->op != INSTR_REDUCE && p->v->times[i].pass == pass &&
                p->v->times[i].stage == which)
                print_statement(p, i);
        }
        PRINT("    }\n");
    }
}

static void print_point_functions(const printer *p) {
    PRINT("INLINE void fetch(const context *c, const row *r, packet *p, int pass, int stage) {\n"
          "    const int i = 0;\n");
    for (stage which = STAGE_EARLY; which < STAGE_POINT; which++) print_stage(p, which);
    PRINT("}\n\nINLINE void compute(const context *c, const row *r, packet *p, int i, int pass,\n"
          "                    bool care, bool *doubt) {\n"
          "    const int stage = %d;\n",
          STAGE_POINT);
    print_stage(p, STAGE_POINT);
    PRINT("}\n\nINLINE void store(const context *c, const packet *p, int pass) {\n");
    for (int i = 0; i < p->k->instruction_count; i++) {
        const instruction *in = &p->k->instructions[i];
        if (in->op == INSTR_STORE && in->per_point)
            PRINT("    if (pass == %d) write_packet(c, %d, &p->v%d, p->s);\n", in->pass, in->slot,
                  i);
    }
    PRINT("}\n\n");
}

static void print_row_functions(const printer *p) {
    const kernel *k = p->k;
    PRINT("INLINE void compute_row(const context *c, row *r, point at, const totals *t, int pass) "
          "{\n");
    for (int pass = 0; pass <= k->passes; pass++) {
        PRINT("    if (pass == %d) {\n", pass);
        for (int i = 0; i < k->instruction_count; i++) {
            const instruction *in = &k->instructions[i];
            if (!in->per_point && in->op != INSTR_STORE && in->pass == pass) print_statement(p, i);
        }
        PRINT("    }\n");
    }
    PRINT("}\n\nINLINE void store_row(const context *c, const row *r, point at) {\n");
    for (int i = 0; i < k->instruction_count; i++)
        if (!k->instructions[i].per_point && k->instructions[i].op == INSTR_STORE)
            print_statement(p, i);
    PRINT("}\n\n");
}

static void print_dots(const printer *p) {
    const kernel *k = p->k;
    PRINT("TABLE u8 dot_slot[] = {");
    for (int i = 0; i < k->instruction_count; i++)
        if (k->instructions[i].op == INSTR_DOT) PRINT("%d, ", k->instructions[i].slot);
    PRINT("};\nTABLE u8 vector_of[] = {");
    for (int d = 0; d < KERNEL_MAX_DOTS; d++) PRINT("%d, ", p->v->vector_of[d]);
    PRINT("};\n\nINLINE void find_offsets(const row *r, i64 offsets[][2]) {\n");
    for (int i = 0; i < k->instruction_count; i++)
        for (int side = 0; side < 2 && k->instructions[i].op == INSTR_DOT; side++)
            PRINT("    offsets[%d][%d] = %s;\n", dot_number(k, i), side,
                  value_of(p, k->instructions[i].args[side]).text);
    PRINT("}\n\n");
}

/* ---- What surrounds it ---- */

static bool uses_type(const kernel *k, fr_dtype type) {
    for (int i = 0; i < k->instruction_count; i++)
        if (k->instructions[i].type == type) return true;
    return false;
}

static bool has_short_cuts(const printer *p) {
    for (int i = 0; i < p->k->instruction_count; i++)
        if (takes_short_cut(p, &p->k->instructions[i])) return true;
    return false;
}

static int reducing_passes(const kernel *k) {
    int passes = 0;
    for (int i = 0; i < k->instruction_count; i++)
        if (k->instructions[i].op == INSTR_REDUCE) passes |= 1 << (k->instructions[i].pass - 1);
    return passes;
}

/* Where the tile of an access starts in local memory, or where the last one ends. */
static int tile_start(const printer *p, int slot) {
    int start = 0;
    for (int i = 0; i < slot; i++)
        if (p->v->modes[i] == MODE_TILED) start += tile_bytes(p->v->tile, p->k->accesses[i].dtype);
    return start;
}

static void print_defines(const printer *p) {
    const kernel *k = p->k;
    const variant *v = p->v;
    const struct {
        const char *name;
        int value;
    } defines[] = {
        {"RANK", k->rank},
        {"OUTER", k->outer_rank},
        {"FAST", (k->skeleton == SKELETON_COLUMN ? k->outer_rank : k->rank) - 1},
        {"PASSES", k->passes},
        {"REDUCING_PASSES", reducing_passes(k)},
        {"DOTS", dot_number(k, k->instruction_count)},
        {"ACCESSES", k->access_count},
        {"SCALARS", k->scalar_count},
        {"BOUNDS", k->bounds_count},
        {"SHORT_CUTS", has_short_cuts(p)},
        {"THREADS", 1 << v->thread_bits},
        {"RESIDENT", v->resident},
        {"WIDTH", v->width},
        {"UNROLL", v->unroll},
        {"WIDE", v->wide},
        {"WHOLE", v->whole},
        {"WRAPS", v->wraps},
        {"TILE", v->tile},
        {"TILE_BYTES", tile_start(p, k->access_count)},
        {"CLUSTER", v->cluster},
        {"SKEWED", v->skewed},
        {"LEAD", v->lead},
        {"HELD", v->held},
        {"ROWS", v->rows},
        {"VECTORS", v->vectors},
        {"TRANSPOSED", v->transposed},
        {"STEADY", v->steady},
        {"GATHERS", v->gathers},
        {"SAME", MODE_SAME},
        {"PACKED", MODE_PACKED},
        {"TILED", MODE_TILED},
        {"EARLY", STAGE_EARLY},
        {"DIRECT", STAGE_DIRECT},
        {"GATHERED", STAGE_GATHERED},
        {"ALWAYS", HELD_ALWAYS},
        {"IF_SHORT", HELD_IF_SHORT},
    };
    for (size_t i = 0; i < COUNT_OF(defines); i++)
        PRINT("#define %s %d\n", defines[i].name, defines[i].value);
    PRINT("\ntypedef %s index_t;\n", v->wide ? "i64" : "i32");
}

static void print_access_tables(const printer *p) {
    static const char *const names[] = {"size_of", "mode_of", "is_f16", "tile_start"};
    for (size_t table = 0; table < COUNT_OF(names); table++) {
        PRINT("TABLE int %s[] = {", names[table]);
        for (int slot = 0; slot < p->k->access_count; slot++) {
            const memory_access *a = &p->k->accesses[slot];
            int facts[] = {a->buffer == NO_VALUE ? 0 : dtypes[a->dtype].size, p->v->modes[slot],
                           a->dtype == FR_FLOAT16, tile_start(p, slot)};
            PRINT("%d, ", facts[table]);
        }
        PRINT("};\n");
    }
}

static void print_entry(const printer *p, const gpu_target *target) {
    const kernel *k = p->k;
    bool is_inline = argument_bytes(k, p->v) <= target->inline_bytes;
    PRINT("\nKERNEL %s void %s(", p->v->cluster > 1 ? "CLUSTERED" : "", entry_name(k));
    for (int i = 0; i < k->buffer_count; i++) PRINT("GLOBAL u8 *b%d, ", i);
    PRINT("GLOBAL i64 *faults, GLOBAL u8 *scratch, %s",
          is_inline ? "BY_VALUE arguments a) {\n"
                    : "GLOBAL const arguments *given) {\n    const arguments a = *given;\n");
    PRINT("    LOCAL_VARIABLE u64 nearby[LOCAL_BYTES / 8 + 1];\n    const context c = {&a, {");
    for (int slot = 0; slot < k->access_count; slot++) {
        int buffer = k->accesses[slot].buffer;
        PRINT("%s, ", buffer == NO_VALUE ? "0" : PHRASE("b%d + a.offsets[%d]", buffer, slot));
    }
    PRINT("}, faults, scratch, (LOCAL u8 *)nearby};\n    let_next_start();\n    run(&c);\n}\n");
}

char *print_kernel(const gpu_target *target, const kernel *k, const variant *v) {
    const char *const skeletons[] = {text_map, text_row, text_column, text_gemv};
    char *source = NULL;
    size_t size;
    printer *p = &(printer){.out = open_memstream(&source, &size), .k = k, .v = v};
    if (p->out) {
        find_kept_values(p);
        if (!uses_type(k, FR_FLOAT64)) PRINT("#define WITHOUT_F64\n");
        if (!uses_type(k, FR_COMPLEX64)) PRINT("#define WITHOUT_C64\n");
        PRINT("%s%s", target->prelude, text_all);
        print_defines(p);
        print_access_tables(p);
        PRINT("%s", text_access);
        print_structs(p);
        print_totals(p);
        print_row_functions(p);
        if (k->skeleton == SKELETON_GEMV) {
            print_dots(p);
        } else {
            print_point_functions(p);
            PRINT("%s", text_packets);
        }
        PRINT("%s", skeletons[k->skeleton]);
        print_entry(p, target);
        bool failed = ferror(p->out);
        if (fclose(p->out) == 0 && !failed && source) return source;
    }
    free(source);
    fr_fail(FR_ERROR_MEMORY, "out of memory for a kernel's source");
    return NULL;
}
