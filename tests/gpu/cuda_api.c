/* Our declarations of NVIDIA's libraries agree with NVIDIA's headers. */
#include "cuda_api_facts.h"
#include "support/test.h"

#include <stdio.h>

#ifdef HAS_NVIDIA_FACTS

TEST(declarations_agree_with_the_headers) {
    for (int i = 0; our_facts[i].name; i++)
        if (our_facts[i].value != nvidia_facts[i].value)
            fail_at(HERE, "%s: we have %lld, and NVIDIA %lld", our_facts[i].name,
                    (long long)our_facts[i].value, (long long)nvidia_facts[i].value);
}

#else

int main(void) {
    puts("skipped: the CUDA toolkit's headers are not installed");
    return 77;
}

#endif
