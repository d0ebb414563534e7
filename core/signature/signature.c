#include "core/signature/signature.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void free_ports(mc_ports *ports) {
    for (size_t i = 0; i < ports->count; i++)
        free(ports->items[i].name);
    free(ports->items);
}

void mc_signature_free(mc_signature *signature) {
    free_ports(&signature->inputs);
    free_ports(&signature->outputs);
    mc_names_free(&signature->symbols);
    *signature = (mc_signature){0};
}

mc_status mc_ports_add(mc_ports *ports, const char *name, mc_dtype type, mc_shape shape, mc_error *error) {
    if (mc_ports_find(ports, name) < ports->count)
        return mc_fail(error, MC_INVALID, "two inputs, or two outputs, have the name '%.200s'", name);
    mc_port *items = reallocarray(ports->items, ports->count + 1, sizeof *items);
    if (!items)
        return mc_fail_memory(error);
    ports->items = items;
    items[ports->count] = (mc_port){.name = strdup(name), .type = type, .shape = shape};
    if (!items[ports->count].name)
        return mc_fail_memory(error);
    ports->count++;
    return MC_OK;
}

void mc_ports_remove(mc_ports *ports, size_t index) {
    assert(index < ports->count);
    free(ports->items[index].name);
    ports->count--;
    memmove(ports->items + index, ports->items + index + 1, (ports->count - index) * sizeof(mc_port));
}

size_t mc_ports_find(const mc_ports *ports, const char *name) {
    size_t index = 0;
    while (index < ports->count && strcmp(ports->items[index].name, name) != 0)
        index++;
    return index;
}

bool mc_ports_are_dynamic(const mc_ports *ports) {
    for (size_t i = 0; i < ports->count; i++)
        if (mc_shape_is_dynamic(&ports->items[i].shape))
            return true;
    return false;
}

mc_port_list mc_ports_list(const mc_ports *ports) {
    enum { ENTRY_BYTES = 100 }; /* a name of up to 80 bytes, with what surrounds it */
    mc_port_list list = {""};
    size_t length = 0;
    for (size_t i = 0; i < ports->count; i++) {
        if (length + 2 * (size_t)ENTRY_BYTES > sizeof list.text) {
            snprintf(list.text + length, ENTRY_BYTES, " and %zu more", ports->count - i);
            break;
        }
        const char *separator = i + 1 < ports->count ? ", " : " and ";
        length += (size_t)snprintf(list.text + length, ENTRY_BYTES, "%s'%.80s'", i ? separator : "",
                                   ports->items[i].name);
    }
    return list;
}

mc_status mc_signature_symbol(mc_signature *signature, const char *name, mc_symbol *symbol, mc_error *error) {
    mc_names *symbols = &signature->symbols;
    size_t index = 0;
    while (index < symbols->count && strcmp(symbols->items[index], name) != 0)
        index++;
    *symbol = (mc_symbol)(index + 1);
    return index < symbols->count ? MC_OK : mc_names_add(symbols, name, strlen(name), error);
}

mc_status mc_signature_check_shapes(const mc_signature *signature, const mc_shape *shapes, mc_error *error) {
    struct {
        int32_t port; /* the first with this symbol, or -1 */
        int32_t axis;
    } first[MC_MAX_INPUT_PORTS * MC_MAX_RANK];
    for (size_t i = 0; i < signature->symbols.count; i++)
        first[i].port = first[i].axis = -1;
    const mc_port *ports = signature->inputs.items;
    for (int32_t port = 0; port < (int32_t)signature->inputs.count; port++) {
        for (int axis = 0; axis < ports[port].shape.rank; axis++) {
            if (!ports[port].symbols[axis])
                continue;
            size_t symbol = ports[port].symbols[axis] - 1U;
            assert(symbol < signature->symbols.count);
            if (first[symbol].port < 0) {
                first[symbol].port = port;
                first[symbol].axis = axis;
            }
            int64_t wanted = shapes[first[symbol].port].dims[first[symbol].axis];
            if (shapes[port].dims[axis] != wanted)
                return mc_fail(error, MC_INVALID,
                               "the axis '%s' has size %" PRId64 " in '%s' and %" PRId64
                               " in '%s'; the model needs them equal",
                               signature->symbols.items[symbol], wanted, ports[first[symbol].port].name,
                               shapes[port].dims[axis], ports[port].name);
        }
    }
    return MC_OK;
}
