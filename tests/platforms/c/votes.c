/* Reads "neighbors count", that many labels, and the best matches as "index score". Prints the vote. */
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "simkrt.h"

int main(void)
{
    uint32_t labels[64];
    simkrt_gallery gallery = {.labels = labels, .capacity = 64};
    simkrt_ranking ranking;
    unsigned neighbors;
    while (scanf("%u %" SCNu32, &neighbors, &gallery.count) == 2) {
        ranking.found = gallery.count < SIMKRT_MATCHES ? gallery.count : SIMKRT_MATCHES;
        for (uint32_t n = 0; n < gallery.count; n++)
            assert(scanf("%" SCNu32, labels + n) == 1);
        for (simkrt_match *match = ranking.best; match < ranking.best + ranking.found; match++)
            assert(scanf("%" SCNu32 " %" SCNd64, &match->index, &match->score) == 2);
        const simkrt_result result = simkrt_vote(&gallery, &ranking, neighbors, INT64_MIN);
        printf("%" PRIu32 " %" PRId64 "\n", result.label, result.score);
    }
    return 0;
}
