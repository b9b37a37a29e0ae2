#include "base/id_map.h"

#include <string.h>

#include "base/memory.h"

bool id_map_reserve(IdMap *map, size_t count) {
    if (2 * count <= map->capacity) return true;
    IdMap grown = {.capacity = 64, .count = map->count};
    while (grown.capacity < 2 * count) grown.capacity *= 4;
    grown.slots = memory_alloc(grown.capacity * sizeof *grown.slots);
    if (!grown.slots) return false;
    memset(grown.slots, 0, grown.capacity * sizeof *grown.slots);
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].id) *id_map_slot(&grown, map->slots[i].id) = map->slots[i];
    }
    id_map_clear(map);
    *map = grown;
    return true;
}

bool id_map_set(IdMap *map, uint64_t id, int64_t index) {
    if (2 * map->count >= map->capacity && !id_map_reserve(map, map->count + 1)) return false;
    struct IdSlot *slot = id_map_slot(map, id);
    map->count += slot->id == 0;
    *slot = (struct IdSlot){id, index};
    return true;
}

void id_map_clear(IdMap *map) {
    memory_free(map->slots, map->capacity * sizeof *map->slots);
    *map = (IdMap){0};
}
