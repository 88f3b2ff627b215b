/* A PI speed loop that runs in lock step with `cosim serve drive.cir`.
 *
 *     cc -ffp-contract=off controller.c -o controller -lzmq
 *     ./controller tcp://127.0.0.1:5555
 *
 * It prints the time, the duty and the speed after each period.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

static const double PERIOD = 1e-3;  /* s */
static const double TARGET = 200.0; /* rad/s */
static const double KP = 0.004, KI = 0.25;
enum { STEPS = 200, TIMEOUT_MS = 60000 };

static double clamp(double x) { return x < -1.0 ? -1.0 : x > 1.0 ? 1.0 : x; }

/* The firmware: a speed in, a duty out. */
static double control(double speed) {
    static double integral = 0.0;
    double error = TARGET - speed;
    integral = clamp(integral + KI * error * PERIOD);
    return clamp(KP * error + integral);
}

/* Send a request and return its reply, or exit with the server's error. */
static const char *ask(void *socket, const char *request) {
    static char reply[4096];
    int size = -1;
    if (zmq_send(socket, request, strlen(request), 0) >= 0)
        size = zmq_recv(socket, reply, sizeof reply - 1, 0);
    if (size < 0) {
        fprintf(stderr, "No reply: %s\n", zmq_strerror(zmq_errno()));
        exit(1);
    }
    reply[size < (int)sizeof reply ? size : (int)sizeof reply - 1] = '\0';
    if (!strstr(reply, "\"ok\":true")) {
        fprintf(stderr, "%s\n", reply);
        exit(1);
    }
    return reply;
}

static double number_after(const char *reply, const char *key) {
    return strtod(strstr(reply, key) + strlen(key), NULL);
}

int main(int argc, char **argv) {
    void *context = zmq_ctx_new();
    void *socket = zmq_socket(context, ZMQ_REQ);
    int timeout = TIMEOUT_MS;
    zmq_setsockopt(socket, ZMQ_RCVTIMEO, &timeout, sizeof timeout);
    if (zmq_connect(socket, argc > 1 ? argv[1] : "tcp://127.0.0.1:5555") != 0) {
        fprintf(stderr, "Cannot connect: %s\n", zmq_strerror(zmq_errno()));
        return 1;
    }

    const char *reply = ask(socket, "{\"version\":1,\"op\":\"reset\",\"signals\":[\"xm1.speed\"]}");
    double speed = number_after(reply, "\"values\":[");
    for (int step = 0; step < STEPS; step++) {
        char request[256];
        double duty = control(speed);
        snprintf(request, sizeof request,
                 "{\"version\":1,\"op\":\"advance\",\"duration\":%.17g,"
                 "\"inputs\":{\"xu1.duty\":%.17g},\"signals\":[\"xm1.speed\"]}",
                 PERIOD, duty);
        reply = ask(socket, request);
        speed = number_after(reply, "\"values\":[");
        printf("%.17g %.17g %.17g\n", number_after(reply, "\"time\":"), duty, speed);
    }

    zmq_close(socket);
    zmq_ctx_term(context);
    return 0;
}
