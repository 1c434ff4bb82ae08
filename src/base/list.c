#include "base/list.h"

void list_insert(struct list *list, struct link *previous, struct link *link)
{
        struct link **forward = previous ? &previous->next : &list->first;

        *link = (struct link){ previous, *forward, list };
        *(link->next ? &link->next->previous : &list->last) = link;
        *forward = link;
        list->count++;
}

void list_append(struct list *list, struct link *link)
{
        list_insert(list, list->last, link);
}

void list_remove(struct link *link)
{
        struct list *list = link->list;

        if (!list)
                return;
        *(link->previous ? &link->previous->next : &list->first) = link->next;
        *(link->next ? &link->next->previous : &list->last) = link->previous;
        list->count--;
        *link = (struct link){ 0 };
}

struct link *list_pop(struct list *list)
{
        struct link *link = list->first;

        if (link)
                list_remove(link);
        return link;
}
