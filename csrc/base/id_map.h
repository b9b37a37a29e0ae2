// A hash table from non-zero ids to indices. All zeros is an empty map.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ABSENT = -1 };

typedef struct IdMap {
    struct IdSlot {
        uint64_t id;
        int64_t index;
    } *slots;
    size_t capacity, count;
} IdMap;

// Ids that were handed out in turn lie side by side, and so neither collide nor miss the cache. Those that do collide
// go on by steps of their own.
static inline struct IdSlot *id_map_slot(const IdMap *map, uint64_t id) {
    for (size_t position = id;; position += (id * 0x9E3779B97F4A7C15ULL) >> 32 | 1) {
        struct IdSlot *slot = &map->slots[position & (map->capacity - 1)];
        if (slot->id == id || slot->id == 0) return slot;
    }
}

// The index stored for `id`, or ABSENT.
static inline int64_t id_map_get(const IdMap *map, uint64_t id) {
    if (map->count == 0) return ABSENT;
    const struct IdSlot *slot = id_map_slot(map, id);
    return slot->id ? slot->index : ABSENT;
}

// Makes room, so that `id_map_set` cannot fail while there are fewer than `count` ids.
bool id_map_reserve(IdMap *map, size_t count);

bool id_map_set(IdMap *map, uint64_t id, int64_t index);
void id_map_clear(IdMap *map);
