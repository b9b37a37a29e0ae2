// The definition of an op, and the registry of all of them.
#pragma once

#include "base/object.h"
#include "base/status.h"
#include "core/tensor.h"

enum { MAX_ARGUMENTS = 8, MAX_ATTRS = 10, MAX_TYPE_VARIABLES = 4, PLAN_BYTES = 4096 };

// The value of an attribute. An op's attributes are an array in the order of its signature.
typedef union Attr {
    int64_t i;  // An int, a bool, a DType, or the position of a choice.
    double f;
    struct {
        const int64_t *values;
        int count;  // UNKNOWN for a shape of unknown rank.
    } ints;
    const char *text;
    Tensor *tensor;
    Object *object;
} Attr;

typedef struct OpDef OpDef;
typedef struct Scope Scope;
typedef struct Backward Backward;
typedef struct Batch Batch;

// One use of an op, as its shape rule, plan and kernel see it. Input lists are flattened into `in`, and optional
// inputs that were left out shorten it. All dtypes have been checked against the signature.
typedef struct Call {
    const OpDef *op;
    Tensor *const *in;
    Tensor **out;
    const Attr *attrs;
    int n_in, n_out;
    void *plan;  // PLAN_BYTES that the shape rule and the plan may write and the kernel only reads. See PLAN.

    // The rest belongs to `apply` and the helpers of `core/shape_rule.h`.
    bool is_symbolic;     // Outputs get no data.
    bool lacks_a_value;   // The shape rule asked for a value that is not known yet, so it has to run again.
    unsigned donated;     // Inputs whose buffer the caller has no more use for.
    int64_t view_offset;  // Where output 0 starts within input 0 if it is a view, else UNKNOWN.
} Call;

// The call's plan as a `Type *`. A plan is made once for many runs and may be moved, so it holds no pointer to
// tensors, to their data or into itself, and depends only on attributes, dtypes, shapes and `read_ints` values.
#define PLAN(call, Type) ((void)sizeof(char[sizeof(Type) <= PLAN_BYTES ? 1 : -1]), (Type *)(call)->plan)

typedef enum OpFlags {
    OP_STATEFUL = 1 << 0,        // It has an effect, or its result does not follow from its inputs.
    OP_ELEMENTWISE = 1 << 1,     // Inputs broadcast, and each output element depends only on those at its position.
    OP_MOVES_DATA = 1 << 2,      // The kernel only copies or zeroes elements; `apply` retains object elements after it.
    OP_SHAPE_ONLY = 1 << 3,      // It never reads the elements of its first input.
    OP_COSTLY = 1 << 4,          // The work is far more than one step for each element.
    OP_INTERNAL = 1 << 5,        // TensorFlow has no such op, so `raw_ops` leaves it out.
    OP_READS_VARIABLE = 1 << 6,  // Its output's gradient, dense or not, is that of the variable.
    OP_CALLS_BACK = 1 << 7,      // Its first attribute is a Callback.
    OP_FORWARDS_INPUTS = 1 << 8,  // Output i is input i, so it matters only to gradients.
    OP_CHECKS = 1 << 9,           // It is there to fail on bad values, so it runs even if nothing reads its result.
    OP_HAS_GRAPHS = 1 << 10,      // Its first attribute is Subgraphs.
} OpFlags;

// What a gradient reads besides shapes, which are always there. Positions count a list as one input. Inputs of dtypes
// that have no gradient (axes, indices, masks) are always kept.
#define NEEDS_IN(position) (1u << (position))
#define NEEDS_OUT(position) (1u << (MAX_ARGUMENTS + (position)))

// How an op can be run on blocks of rows, where a row is an index into the first few axes.
typedef struct Split {
    int axes;              // The most leading axes that may count as rows.
    unsigned inputs;       // Those that are cut into blocks. Each block gets the others whole.
    const OpDef *combine;  // Set if the rows are reduced away: the reduction that joins the blocks' results.
    bool is_average;       // Each of those results is first weighted by its share of the rows.
    bool takes_shape;      // Input 1 is the shape of the output.
    int64_t min_rows;      // Smaller blocks would be slow.
} Split;

typedef struct Schema Schema;

struct OpDef {
    const char *name;

    // "inputs; attributes -> outputs" under TensorFlow's names. The parts are lists split by commas.
    //   Input:     `x: float32`, or `x: T=number` with a type variable, whose dtypes are given where it first appears.
    //              Sets, joined by `|`: a dtype's name, any, number, real, inexact, float, complex, int, signed, index.
    //              `values: N*T=any` is a list (at most one for an op), `values: N*any` one of mixed dtypes, and a last
    //              input `axis?: Tidx=index` may be left out.
    //   Attribute: `name: kind` or `name: kind=default`. Kinds: bool, int, float, ints, shape, string, tensor, object,
    //              `type(set)`, and `{A|B}` for a choice. Defaults: `false`, `-1`, `0.5`, `[1 1]`, `int32`, `A`.
    //   Output:    `name`, or `name: n*` for as many as int attribute `n` or the input list `N`.
    // For example: "input: T=number, reduction_indices?: Tidx=index; keep_dims: bool=false -> output".
    const char *signature;

    unsigned flags;

    // Checks the call and sets each output with the helpers of `core/shape_rule.h`.
    bool (*shape)(Call *);

    // Optional. Prepares what the kernel needs, once the shapes are known. Skipped when the kernel is.
    void (*plan)(Call *);

    // Fills the outputs. Skipped if the output is a view, or if no output has elements and the op is not stateful.
    bool (*kernel)(Call *);

    // Bit i: output 0 may be given the buffer of input i, if the dtype and count agree. A kernel that can fail after
    // that must do so before it writes, unless the op is elementwise.
    unsigned overwrites;

    // NULL if the op is not differentiable. `needs[i]` is what the gradient for input i reads.
    void (*gradient)(Scope *, const Backward *);
    uint16_t needs[MAX_ARGUMENTS];

    // Optional. Runs the op on a whole batch, or returns false to have it run in a loop. See `core/batch.h`.
    bool (*batch)(Scope *, const Batch *);

    // Optional, and implied for elementwise ops. Lets the op be fused. The call has passed the shape rule with all
    // shapes known. False if this call cannot be split.
    bool (*split)(const Call *, Split *);

    // Whatever tells this op from the others that share its functions.
    const void *family;

    // Set by the registry.
    const Schema *schema;
    OpDef *next;
};

void register_op(OpDef *op);

// Defines and registers an op: `DEFINE_OP(Sum, .signature = "...", .shape = ...);`
#define DEFINE_OP(Name, ...)                                                                    \
    extern OpDef op_##Name;                                                                     \
    __attribute__((constructor)) static void register_##Name(void) { register_op(&op_##Name); } \
    OpDef op_##Name = {.name = #Name, __VA_ARGS__}

// An op from any file; the linker checks that it exists.
#define OP(Name)                \
    __extension__({             \
        extern OpDef op_##Name; \
        &op_##Name;             \
    })

// Parses every signature. Call it once, before any op is used.
bool registry_initialize(void);

// The first op; the rest follow by `next`.
const OpDef *registered_ops(void);

// NULL if there is no such op.
const OpDef *find_op(const char *name);
