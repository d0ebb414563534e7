#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "config/table.h"
#include "core/base/blas.h"

typedef struct {
    const char *name;
    mc_command_id id;
    int (*run)(const mc_settings *settings);
    const char *usage, *summary;
} command;

static const command commands[] = {
    {"serve", MC_SERVE, mc_command_serve, "[SETTING...]", "Run the HTTP service"},
    {"inspect", MC_INSPECT, mc_command_inspect, "[MODEL] [SETTING...]",
     "Show a model: its shapes, layers, dropout sites and task, and how it will run"},
    {"health", MC_HEALTH, mc_command_health, "[SETTING...]",
     "Ask a running server for /health, and succeed if it answers"},
    {"predict", MC_PREDICT, mc_command_predict, "FILE [SETTING...]",
     "Score a data file; one answer a line, as JSON Lines or CSV"},
    {"evaluate", MC_EVALUATE, mc_command_evaluate,
     "--data FILE [--labels FILE] [--target COLUMN] [SETTING...]",
     "Measure accuracy and the quality of the uncertainty"},
    {"calibrate", MC_CALIBRATE, mc_command_calibrate,
     "--data FILE [--labels FILE] [--target COLUMN] --out FILE [SETTING...]",
     "Calibrate probabilities, prediction sets and intervals on held-out data"},
    {"train", MC_TRAIN, mc_command_train,
     "--data FILE [--labels FILE] [--target COLUMN] --out FILE [SETTING...]",
     "Train a dense dropout network"},
    {0},
};

static int print_help(void) {
    puts("mcdrop gives a neural network's predictions with how far to trust them, by Monte Carlo dropout.\n\n"
         "usage: mcdrop COMMAND [SETTING...]\n");
    for (const command *each = commands; each->name; each++)
        printf("  %-11s%s\n", each->name, each->summary);
    puts("\n`mcdrop COMMAND --help` lists a command's settings, and `mcdrop --version` prints the version.");
    return MC_EXIT_SUCCESS;
}

static int print_command_help(const command *chosen) {
    mc_buffer help = {0};
    mc_settings_write_help(&help, chosen->id);
    if (help.failed)
        return MC_EXIT_FAILURE;
    printf("usage: mcdrop %s %s\n\n%s.\n\n%s\n", chosen->name, chosen->usage, chosen->summary, help.data);
    puts("Each setting is also a variable (--max-body is MCD_MAX_BODY) and a key of the file given to "
         "--config\n"
         "(\"max_body\"). A flag overrides a variable, and a variable the file.");
    mc_buffer_free(&help);
    return MC_EXIT_SUCCESS;
}

static bool is_help(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static const command *find_command(const char *name) {
    for (const command *each = commands; each->name; each++)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

static int run_command(const command *chosen, int count, char **arguments) {
    for (int i = 0; i < count; i++)
        if (is_help(arguments[i]))
            return print_command_help(chosen);
    for (char **entry = environ; *entry; entry++)
        if (mc_variable_is_unknown(*entry))
            fprintf(stderr, "mcdrop: warning: %.*s is not a setting, and has no effect\n",
                    (int)strcspn(*entry, "="), *entry);
    mc_settings settings;
    mc_error error;
    int status;
    if (mc_settings_read(chosen->id, count, arguments, &settings, &error) == MC_OK)
        status = chosen->run(&settings);
    else if (error.status == MC_NO_MEMORY)
        status = mc_exit_status(error.status, &error);
    else
        status = mc_usage_error("%s", error.message);
    mc_settings_free(&settings);
    if (status == MC_EXIT_USAGE)
        fprintf(stderr, "See `mcdrop %s --help`.\n", chosen->name);
    return status;
}

static int run(int count, char **arguments) {
    if (count == 0)
        return mc_usage_error("a command is needed; `mcdrop --help` lists them");
    if (is_help(arguments[0]) || strcmp(arguments[0], "help") == 0) {
        const command *topic = count > 1 ? find_command(arguments[1]) : NULL;
        return topic ? print_command_help(topic) : print_help();
    }
    if (strcmp(arguments[0], "--version") == 0) {
        puts("mcdrop " MC_VERSION);
        return MC_EXIT_SUCCESS;
    }
    const command *chosen = find_command(arguments[0]);
    if (!chosen)
        return mc_usage_error("unknown command \"%s\"; `mcdrop --help` lists the commands", arguments[0]);
    return run_command(chosen, count - 1, arguments + 1);
}

int main(int argc, char **argv) {
    mc_blas_configure();
    json_object_seed(0);
    int status = run(argc - 1, argv + 1);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == MC_EXIT_SUCCESS) {
        fprintf(stderr, "mcdrop: can't write to standard output: %s\n", strerror(errno));
        return MC_EXIT_FAILURE;
    }
    return status;
}
