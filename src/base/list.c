#include "base/list.h"

void list_append(struct list *list, struct link *link)
{
        *link = (struct link){ list->last, NULL, list };
        *(list->last ? &list->last->next : &list->first) = link;
        list->last = link;
        list->count++;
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
