#include <stdio.h>
#include "stop.h"

static void ask(int64_t leader, int64_t rival)
{
    double entry;
    if (stop_lookup(leader, rival, 0.05, 4, &entry) == 0)
        printf("stop if Z > %.4f\n", entry);
    else
        puts("outside the table");
}

int main(void)
{
    ask(5200, 4800);
    ask(2000000, 4800);
    return 0;
}
