/* `ferrule info`: each device, or why it is missing. */
#include "cli.h"

fr_status run_info(const arguments *given) {
    (void)given;
    printf("ferrule %s\n", FR_VERSION);
    for (fr_device device = 0; device < FR_DEVICE_COUNT; device++) {
        fr_device_info info;
        printf("%-8s ", fr_device_name(device));
        if (fr_device_query(device, &info) == FR_OK) {
            printf("%s, %.1f GiB\n", info.description, (double)info.memory_bytes / (1 << 30));
        } else {
            printf("missing: %s\n", fr_last_error());
        }
    }
    char folder[PATH_MAX];
    if (models_folder(folder) == FR_OK) printf("models   %s\n", folder);
    fr_stream *stream = fr_default_stream();
    if (!stream) return fr_last_status();
    printf("default  %s\n", fr_device_name(fr_stream_device(stream)));
    return FR_OK;
}
