#include "base/shape.h"

#include <stdio.h>
#include <string.h>

bool merge_shape(Shape *into, int rank, const int64_t *dims) {
    if (rank == UNKNOWN) return true;
    if (into->rank == UNKNOWN) {
        into->rank = rank;
        for (int i = 0; i < rank; i++) into->dims[i] = dims[i];
        return true;
    }
    if (into->rank != rank) return false;
    for (int i = 0; i < rank; i++) {
        if (!merge_dim(&into->dims[i], dims[i])) return false;
    }
    return true;
}

bool broadcast_shape(Shape *into, int rank, const int64_t *dims) {
    if (rank == UNKNOWN || into->rank == UNKNOWN) {
        into->rank = UNKNOWN;
        return true;
    }
    const int old_rank = into->rank;
    if (rank > old_rank) into->rank = rank;
    for (int from_end = 1; from_end <= into->rank; from_end++) {
        int64_t size = from_end <= old_rank ? into->dims[old_rank - from_end] : 1;
        const int64_t other = from_end <= rank ? dims[rank - from_end] : 1;
        if (size == 1) {
            size = other;
        } else if (other != 1 && !merge_dim(&size, other)) {
            return false;
        }
        into->dims[into->rank - from_end] = size;
    }
    return true;
}

static Text format_list(const char *open, const char *close, int count, const int64_t *values, int64_t unknown) {
    enum { ROOM_FOR_ONE_MORE = 32 };
    Text out;
    size_t used = (size_t)snprintf(out.text, sizeof out.text, "%s", open);
    int shown = 0;
    for (; shown < count && used + ROOM_FOR_ONE_MORE < sizeof out.text; shown++) {
        const char *comma = shown ? ", " : "";
        char *end = out.text + used;
        used += (size_t)(values[shown] == unknown
                             ? snprintf(end, ROOM_FOR_ONE_MORE, "%sNone", comma)
                             : snprintf(end, ROOM_FOR_ONE_MORE, "%s%lld", comma, (long long)values[shown]));
    }
    snprintf(out.text + used, sizeof out.text - used, "%s%s", shown < count ? ", ..." : "", close);
    return out;
}

Text format_shape(int rank, const int64_t *dims) {
    if (rank == UNKNOWN) return (Text){"<unknown>"};
    return format_list("(", rank == 1 ? ",)" : ")", rank, dims, UNKNOWN);
}

Text format_ints(int count, const int64_t *values) { return format_list("[", "]", count, values, INT64_MIN); }
