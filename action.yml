name: cudacore
description: Run a command or read a folder of dumps, and report each CPU or GPU crash in the job summary
branding:
  icon: alert-triangle
  color: green

inputs:
  run:
    description: The bash commands to run under `cudacore run`. Give this or `dumps`.
  dumps:
    description: A folder of dumps or saved reports to read with `cudacore batch`. Give this or `run`.
  baseline:
    description: JSON reports whose crashes are known, one path a line
  fail-on:
    description: Which crashes fail the step, even if the command succeeded. One of new, any and never.
    default: new
  pass-known:
    description: With `run`, pass if the command died of a crash and every crash is known
    default: "false"
  timeout:
    description: With `run`, dump and end the command after this long, such as 30m
  dump-dir:
    description: With `run`, where dumps go. The default is a temporary folder, which ends with the job.
  args:
    description: More options for cudacore, such as `--record --locals`
  working-directory:
    description: Where the command runs, and where relative paths start
    default: .
  wheel:
    description: The path or URL of a wheel. The default is the cudacore on PATH, or else a build of this action's source.
  artifact-name:
    description: The name of the uploaded report. If it is empty, nothing is uploaded.
    default: cudacore-${{ github.job }}-${{ strategy.job-index }}
  upload-dumps:
    description: Upload the dumps too, as a second artifact. They hold all of the job's secrets.
    default: "false"
  retention-days:
    description: How long artifacts are kept. The default is the repository's setting.

outputs:
  status:
    description: The exit status of cudacore
    value: ${{ steps.cudacore.outputs.status }}
  crashes:
    description: The number of crashes and hangs
    value: ${{ steps.cudacore.outputs.crashes }}
  new-groups:
    description: The number of groups that no baseline has
    value: ${{ steps.cudacore.outputs.new-groups }}
  report-dir:
    description: The folder with crashes.json, crashes.html, crashes.md, crashes.xml and crashes.txt
    value: ${{ steps.cudacore.outputs.report-dir }}
  dump-dir:
    description: The folder with the dumps
    value: ${{ steps.cudacore.outputs.dump-dir }}

runs:
  using: composite
  steps:
    - id: cudacore
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CUDACORE_INPUT_RUN: ${{ inputs.run }}
        CUDACORE_INPUT_DUMPS: ${{ inputs.dumps }}
        CUDACORE_INPUT_BASELINE: ${{ inputs.baseline }}
        CUDACORE_INPUT_FAIL_ON: ${{ inputs.fail-on }}
        CUDACORE_INPUT_PASS_KNOWN: ${{ inputs.pass-known }}
        CUDACORE_INPUT_TIMEOUT: ${{ inputs.timeout }}
        CUDACORE_INPUT_DUMP_DIR: ${{ inputs.dump-dir }}
        CUDACORE_INPUT_ARGS: ${{ inputs.args }}
        CUDACORE_INPUT_WHEEL: ${{ inputs.wheel }}
        CUDACORE_INPUT_UPLOAD_DUMPS: ${{ inputs.upload-dumps }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh"
    - if: always() && inputs.artifact-name != '' && steps.cudacore.outputs.report-dir != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.cudacore.outputs.report-dir }}
        retention-days: ${{ inputs.retention-days }}
    - if: always() && inputs.artifact-name != '' && steps.cudacore.outputs.dumps-to-upload != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact-name }}-dumps
        path: ${{ steps.cudacore.outputs.dumps-to-upload }}
        retention-days: ${{ inputs.retention-days }}
        if-no-files-found: ignore
