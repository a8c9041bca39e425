/* A git.exe that runs the machine's own git, with which the tests make their repositories.
 *
 * A Linux program cannot use Wine's pipes, so its output goes through files, and it gets no input.
 */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

static void *from(const char *library, const char *name) {
    return GetProcAddress(GetModuleHandleA(library), name);
}

static char *for_linux(const wchar_t *word) {
    char *(*path_of)(const wchar_t *) = from("kernel32", "wine_get_unix_file_name");
    char *text = word[0] && word[1] == L':' ? path_of(word) : NULL;
    int size = WideCharToMultiByte(CP_UTF8, 0, word, -1, NULL, 0, NULL, NULL);
    if (!text)
        WideCharToMultiByte(CP_UTF8, 0, word, -1, text = malloc(size), size, NULL, NULL);
    return text;
}

static void pass_on(const wchar_t *path, FILE *stream) {
    FILE *file = _wfopen(path, L"rb");
    _setmode(_fileno(stream), _O_BINARY);
    for (int byte; (byte = getc(file)) != EOF;)
        putc(byte, stream);
    fclose(file);
    DeleteFileW(path);
}

int wmain(int count, wchar_t **given, wchar_t **variables) {
    int (*run)(char **, int) = from("ntdll", "__wine_unix_spawnvp");
    wchar_t folder[MAX_PATH], out[MAX_PATH], err[MAX_PATH];
    GetTempPathW(MAX_PATH, folder);
    GetTempFileNameW(folder, L"git", 0, out);
    GetTempFileNameW(folder, L"git", 0, err);
    char *script = "exec </dev/null >\"$0\" 2>\"$1\"; shift; exec env \"$@\"";
    char *words[4096] = {"/bin/sh", "-c", script, for_linux(out), for_linux(err)}, **next = words + 5;
    for (; *variables; variables++)
        if (!wcsncmp(*variables, L"GIT_", 4))
            *next++ = for_linux(*variables);
    *next++ = "git";
    for (int each = 1; each < count; each++)
        *next++ = for_linux(given[each]);
    int status = run(words, TRUE);
    pass_on(out, stdout);
    pass_on(err, stderr);
    return status;
}
