/* A model's signature: the ports that it takes and gives. It never changes once the model is loaded. */
#pragma once

#include "core/base/names.h"
#include "core/signature/port.h"

enum { MC_MAX_INPUT_PORTS = 512, MC_MAX_OUTPUTS = 64 };

typedef struct {
    mc_port *items;
    size_t count;
} mc_ports;

/* Start from {0}. */
typedef struct {
    mc_ports inputs, outputs;
    mc_names symbols;
} mc_signature;

void mc_signature_free(mc_signature *signature);

/* Appends a port with a copy of the name, which must be new. */
mc_status mc_ports_add(mc_ports *ports, const char *name, mc_dtype type, mc_shape shape, mc_error *error);
void mc_ports_remove(mc_ports *ports, size_t index);
/* The index of the port with this name, or ports->count. */
size_t mc_ports_find(const mc_ports *ports, const char *name);
/* Whether any has a dynamic axis. */
bool mc_ports_are_dynamic(const mc_ports *ports);

/* "'ids' and 'mask'", for messages; a long list is cut. */
typedef struct {
    char text[512];
} mc_port_list;
mc_port_list mc_ports_list(const mc_ports *ports);

/* Finds or adds the symbol with this name. */
mc_status mc_signature_symbol(mc_signature *signature, const char *name, mc_symbol *symbol, mc_error *error);

/* Given a shape for each input port, checks that axes with one symbol have one size. */
mc_status mc_signature_check_shapes(const mc_signature *signature, const mc_shape *shapes, mc_error *error);
