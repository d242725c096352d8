/* An intrusive doubly linked list, newest first. The zero value is empty. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <stddef.h>

typedef struct list_link {
    struct list_link *newer, *older;
} list_link;

typedef struct list {
    list_link *newest, *oldest;
} list;

/* The `type` whose `field` is `link`. */
#define LIST_ITEM(link, type, field) ((type *)(void *)((char *)(link)-offsetof(type, field)))

static inline void list_push(list *l, list_link *link) {
    *link = (list_link){.older = l->newest};
    *(l->newest ? &l->newest->newer : &l->oldest) = link;
    l->newest = link;
}

static inline void list_remove(list *l, list_link *link) {
    *(link->newer ? &link->newer->older : &l->newest) = link->older;
    *(link->older ? &link->older->newer : &l->oldest) = link->newer;
}

#endif
