/* Reads images. For each as the query, prints its scores against all, then its ranking. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "simkrt_soft.h"

int main(void)
{
    static uint8_t image[SIMKRT_IMAGE_BYTES];
    static simkrt_description described[64];
    static simkrt_scratch scratch;
    simkrt_ranking ranking;
    uint32_t count = 0;
    while (fread(image, sizeof image, 1, stdin) == 1) {
        memset(&scratch, (int)count + 1, sizeof scratch);
        simkrt_soft_describe(image, &scratch, described + count++);
    }
    for (uint32_t query = 0; query < count; query++) {
        for (uint32_t n = 0; n < count; n++)
            printf("%" PRId64 " ", simkrt_soft_score(described + query, described + n));
        simkrt_soft_rank(described + query, described, count, &ranking);
        printf("%" PRIu32, ranking.checksum);
        for (uint32_t rank = 0; rank < ranking.found; rank++)
            printf(" %" PRIu32, ranking.best[rank].index);
        printf("\n");
    }
    return 0;
}
