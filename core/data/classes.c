#include "core/data/classes.h"

#include "core/data/cell.h"

static mc_status read_names(mc_source *source, const char *path, mc_names *classes, mc_error *error) {
    MC_TRY(mc_source_open(source, path, error));
    for (;;) {
        mc_text line;
        MC_TRY(mc_source_line(source, &line, error));
        if (!line.text)
            return classes->count ? MC_OK : mc_fail(error, MC_INVALID, "it names no class");
        mc_cell_value cell;
        mc_cell_read(line, '.', &cell);
        if (cell.kind != MC_CELL_EMPTY)
            MC_TRY(mc_names_add(classes, cell.text.text, cell.text.length, error));
    }
}

mc_status mc_classes_read(const char *path, mc_names *classes, mc_error *error) {
    mc_source source;
    mc_status status = read_names(&source, path, classes, error);
    mc_source_close(&source);
    return status == MC_OK ? MC_OK : mc_fail(error, status, "%s: %s", path, error->message);
}
